#include "probe/abi/kernel_abi.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "ledger/shape.h"
#include "probe/abi/elementwise.h"
#include "probe/abi/shape_hash.h"
#include "probe/abi/tensor_layout.h"

namespace tfmemprof {
namespace {

// An input or an output is a mutex, set only for old reference variables, and then its tensor.
constexpr size_t kInputSize = 2 * sizeof(Word);

// 0 for an address that cannot be read.
Word peek(Word address) {
    Word word = 0;
    return try_read(address, &word, sizeof word) ? word : 0;
}

// The offset of the first of an object's words that passes the test, which also gets the next word.
template <class Test>
std::optional<size_t> find_offset(Word object, size_t words, const Test& test) {
    std::vector<Word> copy(words + 1);
    if (!try_read(object, copy.data(), copy.size() * sizeof(Word))) return std::nullopt;
    for (size_t at = 0; at < words; ++at) {
        if (test(copy[at], copy[at + 1])) return at * sizeof(Word);
    }
    return std::nullopt;
}

bool spend(std::atomic<int>& attempts) {
    return attempts.load(std::memory_order_relaxed) > 0 && attempts.fetch_sub(1) > 0;
}

}  // namespace

KernelAbi::KernelAbi(const Library& library)
    : input_of_context_(
          reinterpret_cast<Word (*)(Word, int)>(library.function("_ZNK10tensorflow15OpKernelContext5inputEi"))),
      shape_of_tensor_(reinterpret_cast<std::string (*)(Word)>(
          library.function("_ZNK10tensorflow14TensorShapeRep11DebugStringB5cxx11Ev"))),
      variable_vtables_(library.vtables("_ZTVN10tensorflow3VarE")) {}

bool KernelAbi::is_variable(Word vptr) const {
    return std::ranges::any_of(variable_vtables_, [&](Vtable vtable) { return vptr_of(vtable) == vptr; });
}

KernelAbi::Kind KernelAbi::classify(Kernel kernel) {
    const std::string_view name = class_name(reinterpret_cast<const void*>(kernel.object));
    if (name.starts_with("N10tensorflow16AssignVariableOp")) return Kind::kAssignment;
    if (is_elementwise(name)) return Kind::kElementwise;
    // Auto-clustering compiles in one kernel and runs in another.
    const bool is_cluster = name == "N10tensorflow12XlaCompileOpE" || name == "N10tensorflow8XlaRunOpE";
    return is_cluster || name.find("XlaLocalLaunch") != std::string_view::npos ? Kind::kCompiledFunction : Kind::kOther;
}

bool KernelAbi::learn_inputs(Kernel kernel) {
    if (knows_inputs()) return true;
    return spend(input_attempts_) && (find_inputs(kernel, 1) || find_inputs(kernel, 2) || find_inputs(kernel, 3));
}

std::string KernelAbi::broadcast_shape(Kernel kernel) const {
    if (shape_of_tensor_ == nullptr) return {};
    std::vector<uint64_t> whole;
    for (size_t which = 0; which < input_count(kernel); ++which) {
        const auto sides = parse_shape(adopted(shape_of_tensor_(input(kernel, which))));
        if (!sides) return {};
        if (sides->size() > whole.size()) whole.insert(whole.begin(), sides->size() - whole.size(), 1);
        for (size_t at = 0; at < sides->size(); ++at) {
            uint64_t& side = whole[whole.size() - sides->size() + at];
            side = std::max(side, (*sides)[at]);
        }
    }
    return shape_text(whole);
}

uint64_t KernelAbi::hash_input_shapes(Kernel kernel) const {
    uint64_t hash = 0;
    for (size_t index = 0; index < input_count(kernel); ++index) {
        const std::optional<uint64_t> shape_hash = hash_inline_shape(input(kernel, index));
        if (!shape_hash) return 0;
        hash = mix(mix(hash, index), *shape_hash);
    }
    return hash;
}

bool KernelAbi::learn_names(Kernel kernel, const Annotation& note) {
    // Only a step id that is plainly random is proof.
    if (!note.describes_tensor() || (note.step >> 32U) == 0 || (~note.step >> 32U) == 0 || !spend(name_attempts_))
        return true;
    return find_names(kernel, note) || ++name_failures_ < kAttempts;
}

bool KernelAbi::find_names(Kernel kernel, const Annotation& note) {
    const auto parameters = find_offset(kernel.context, 8, [&](Word word, Word) { return peek(word) == note.step; });
    const auto name = find_offset(kernel.object, 48, [&](Word size, Word text) {
        return size == note.op.size() && text == word_of(note.op.data());
    });
    if (!parameters || !name) return false;
    constexpr Word kLongestType = 256;
    const Word type = kernel.object + *name + sizeof(std::string_view);
    if (peek(type) > kLongestType || peek(peek(type + sizeof(Word))) == 0) return false;
    parameters_at_ = *parameters;
    name_at_ = *name;
    return true;
}

bool KernelAbi::find_inputs(Kernel kernel, size_t count) {
    const Word first = input_of_context_ == nullptr ? 0 : input_of_context_(kernel.context, 0);
    const auto inputs = find_offset(parameters(kernel), 48, [&](Word list, Word length) {
        return length == count && first != 0 && peek(list + sizeof(Word)) == first;
    });
    if (inputs) inputs_at_ = *inputs;
    return inputs.has_value();
}

Word KernelAbi::input_entry(Kernel kernel, size_t at) const {
    return read_at(parameters(kernel) + inputs_at_) + (at * kInputSize);
}

// The outputs follow the parameters, in an inlined vector: twice its length, plus one if it is on the heap.
size_t KernelAbi::output_count(Kernel kernel) const {
    return read_at(kernel.context + parameters_at_ + sizeof(Word)) / 2;
}

Word KernelAbi::output(Kernel kernel, size_t at) const {
    const Word vector = kernel.context + parameters_at_ + sizeof(Word);
    const Word entries = read_at(vector) % 2 == 1 ? read_at(vector + sizeof(Word)) : vector + sizeof(Word);
    return read_at(entries + (at * kInputSize) + sizeof(Word));
}

// A kernel's first member points to its op's definition, and then its node.
Word KernelAbi::node(Kernel kernel) {
    const Word node = read_at(kernel.object + sizeof(Word)) + sizeof(Word);
    static const bool is_there =
        peek(peek(node)) != 0 && class_name(reinterpret_cast<const void*>(node)) == "N10tensorflow7NodeDefE";
    return is_there ? node : 0;
}

void KernelAbi::learn_variables(Kernel assignment) {
    if (!knows_names() || input_of_context_ == nullptr || variable_vtables_.empty() || !spend(variable_attempts_))
        return;
    const Word handle_tensor = input_of_context_(assignment.context, 0);
    const Word value_tensor = input_of_context_(assignment.context, 1);
    if (!find_inputs(assignment, 2) || read_at<uint8_t>(handle_tensor + kDtypeInTensor) != kResourceDtype) return;

    const Word handle = peek(peek(handle_tensor + kBufferInTensor) + kDataInBuffer);
    const auto variable = find_offset(handle, 40, [&](Word word, Word) { return is_variable(peek(word)); });
    const Word buffer = peek(value_tensor + kBufferInTensor);
    if (!variable || buffer == 0) return;
    const auto value = find_offset(read_at(handle + *variable), 16, [&](Word word, Word) { return word == buffer; });
    if (!value) return;
    variable_at_ = *variable;
    value_at_ = *value;
}

VariableBuffers KernelAbi::variable(Kernel kernel, size_t at) const {
    const Word tensor = input(kernel, at);
    if (is_reference_input(kernel, at) || tensor == 0 || read_at<uint8_t>(tensor + kDtypeInTensor) != kResourceDtype)
        return {};
    const auto data_of = [](Word buffer) { return buffer == 0 ? 0 : read_at(buffer + kDataInBuffer); };
    const Word handle = data_of(read_at(tensor + kBufferInTensor));
    const Word value = value_of(handle);
    if (value == 0) return {};
    // Not under the variable's lock. If another thread assigns just now, this may be the address
    // that a freed buffer held, which is only looked up and never followed.
    return {.handle = handle, .value = data_of(read_at(value + kBufferInTensor))};
}

Word KernelAbi::value_of(Word handle) const {
    const Word variable = handle == 0 ? 0 : read_at(handle + variable_at_);
    return variable == 0 || !is_variable(read_at(variable)) ? 0 : variable + value_at_ - kBufferInTensor;
}

}  // namespace tfmemprof
