#include "probe/abi/shape_hash.h"

#include <climits>

#include "ledger/shape.h"

namespace tfmemprof {
namespace {

// Whether `address`, which may be invalid, is that of a TensorShape with the dimensions in `text`. None if they are
// stored out of line.
std::optional<bool> compare_shape_at(Word address, std::string_view text) {
    std::array<char, kBufferInTensor> copy{};
    const auto dimensions = parse_shape(text);
    if (!dimensions || !try_read(address, copy.data(), copy.size())) return false;
    const Word shape = word_of(copy.data());
    if (read_at<uint8_t>(shape + kRankInTensor) != dimensions->size()) return false;
    if (!hash_inline_shape(shape)) return std::nullopt;
    const bool is_wide = read_at<uint8_t>(shape + kRepresentationInTensor) == 1;
    uint64_t element_count = 1;
    for (size_t index = 0; index < dimensions->size(); ++index) {
        const uint64_t size = is_wide ? read_at<uint32_t>(shape + (4 * index)) : read_at<uint16_t>(shape + (2 * index));
        if (size != (*dimensions)[index]) return false;
        element_count *= size;
    }
    return element_count == read_at<uint64_t>(shape + kElementsInTensor);
}

}  // namespace

ShapeHasher::CallbackType* ShapeHasher::find_or_add_type(Word invoker) {
    for (CallbackType& type : types_) {
        Word stored = type.invoker;
        if ((stored == 0 && type.invoker.compare_exchange_strong(stored, invoker)) || stored == invoker) return &type;
    }
    return nullptr;
}

uint64_t ShapeHasher::hash_formatted_shape(const Annotation& note) {
    if (!*note.shape_callback) return 0;
    const std::string text = note.shape();
    const auto function = read_at<FunctionLayout>(word_of(note.shape_callback));
    CallbackType* type = find_or_add_type(function.invoker);
    if (type != nullptr && type->match_count >= 0 && type->match_count < kRequiredMatchCount) {
        const std::optional<bool> is_match = compare_shape_at(function.capture, text);
        if (is_match == true) ++type->match_count;
        if (is_match == false) type->match_count = INT_MIN;
    }
    return mix(0, text);
}

}  // namespace tfmemprof
