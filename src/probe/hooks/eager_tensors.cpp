// Finds the Tensor behind one of Python's EagerTensors. TensorFlow's own accessors would wait for an asynchronous op.
#include <array>

#include "capture/vocabulary.h"
#include "probe/abi/tensor_layout.h"
#include "probe/attachment.h"
#include "probe/hooks/probe.h"

namespace tfmemprof {
namespace {

// The GIL guards it.
struct EagerLayout {
    int attempts = 32;
    size_t handle_at = 0;  // In the Python object.
    Word handle_vptr = 0;
    size_t tensor_at = 0;  // In the handle.
} eager_layout;

// The same as `class_name`, for an address that may be anything.
bool is_tensor_handle(Word object) {
    constexpr std::string_view kName = "N10tensorflow12TensorHandleE";
    Word vptr = 0;
    Word type = 0;
    Word name = 0;
    std::array<char, kName.size()> text{};
    return try_read(object, &vptr, sizeof vptr) && try_read(vptr - sizeof(Word), &type, sizeof type) &&
           try_read(type + sizeof(Word), &name, sizeof name) && try_read(name, text.data(), text.size()) &&
           std::string_view(text.data(), text.size()) == kName;
}

// Whether it has a dtype, a buffer, and as many elements as its sides come to. A shape holds six sides of 16 bits, or
// three of 32, and its last byte says which.
bool is_sound_tensor(Word tensor) {
    const auto rank = read_at<uint8_t>(tensor + kRankInTensor);
    const auto is_wide = read_at<uint8_t>(tensor + kRepresentationInTensor);
    const auto dtype = read_at<uint8_t>(tensor + kDtypeInTensor);
    if (is_wide > 1 || rank > (is_wide == 1 ? 3 : 6) || read_at(tensor + kBufferInTensor) == 0) return false;
    uint64_t elements = 1;
    for (size_t at = 0; at < rank; ++at)
        elements *= is_wide == 1 ? read_at<uint32_t>(tensor + (4 * at)) : read_at<uint16_t>(tensor + (2 * at));
    return (dtype_size(dtype) > 0 || dtype == kResourceDtype) && elements > 0 &&
           elements == read_at<uint64_t>(tensor + kElementsInTensor);
}

// 0 if it is not found before the shape of unknown rank that follows it in every handle.
size_t find_tensor_in(Word handle) {
    std::array<Word, 96> copy{};
    if (!try_read(handle, copy.data(), sizeof copy)) return 0;
    for (size_t at = sizeof(Word); at + kBufferInTensor < sizeof copy; at += sizeof(Word)) {
        const Word shape = word_of(copy.data()) + at;
        if (read_at<uint8_t>(shape + kRankInTensor) == UINT8_MAX && read_at<int64_t>(shape + kElementsInTensor) == -1)
            break;
        if (is_sound_tensor(shape)) return at;
    }
    return 0;
}

void learn_eager_layout(Word object, size_t size) {
    --eager_layout.attempts;
    for (size_t at = 0; at + sizeof(Word) <= size && eager_layout.tensor_at == 0; at += sizeof(Word)) {
        const Word handle = read_at(object + at);
        if (handle == 0 || !is_tensor_handle(handle)) continue;
        eager_layout.handle_at = at;
        eager_layout.handle_vptr = read_at(handle);
        eager_layout.tensor_at = find_tensor_in(handle);
    }
}

}  // namespace

std::optional<DataBuffer> eager_tensor_buffer(Word object, size_t size) {
    if (eager_layout.tensor_at == 0 && eager_layout.attempts > 0) learn_eager_layout(object, size);
    if (eager_layout.tensor_at == 0) return std::nullopt;
    const Word handle = read_at(object + eager_layout.handle_at);
    if (handle == 0 || read_at(handle) != eager_layout.handle_vptr) return DataBuffer{};
    Word tensor = handle + eager_layout.tensor_at;
    if (read_at<uint8_t>(tensor + kDtypeInTensor) == kResourceDtype) {
        // A variable's handle keeps its value alive, with or without the Python variable.
        const Probe* probe = attached_probe();
        if (probe == nullptr || !probe->kernel_abi.knows_variables() || !is_sound_tensor(tensor)) return DataBuffer{};
        tensor = probe->kernel_abi.value_of(read_at(read_at(tensor + kBufferInTensor) + kDataInBuffer));
        if (tensor == 0) return DataBuffer{};
    }
    const Word buffer = read_at(tensor + kBufferInTensor);
    if (buffer == 0) return DataBuffer{};
    return DataBuffer{
        .data = read_at(buffer + kDataInBuffer),
        .size = dtype_size(read_at<uint8_t>(tensor + kDtypeInTensor)) * read_at<Bytes>(tensor + kElementsInTensor)};
}

void retry_eager_layout() {
    eager_layout.attempts = EagerLayout().attempts;
}

}  // namespace tfmemprof
