// Reads a running kernel: its name, its step and its variables. No symbol gives these offsets, and
// they move between versions. So each is found by looking for a value that is known from elsewhere,
// and nothing is read until it has been found.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "probe/abi/annotation_abi.h"
#include "probe/thread_state.h"

namespace tfmemprof {

// The addresses of the data of a variable's handle and of its value.
struct VariableBuffers {
    Word handle = 0;  // 0 if the input is no variable.
    Word value = 0;
};

class KernelAbi {
public:
    explicit KernelAbi(const Library& library);

    // Call while `kernel` allocates the tensor that `note` describes. False, once, when the last attempt has failed.
    [[gnu::cold, gnu::noinline]] bool learn_names(Kernel kernel, const Annotation& note);
    // One attempt at the same, with a note that need only have the kernel's name and step.
    bool find_names(Kernel kernel, const Annotation& note);
    // Needs knows_names(), and a kernel whose first input is no reference.
    bool find_inputs(Kernel kernel, size_t count);
    // Call when an assignment has just run.
    [[gnu::cold, gnu::noinline]] void learn_variables(Kernel assignment);

    // Call while a kernel with one to three inputs runs. Needs knows_names(). False while they cannot be read.
    bool learn_inputs(Kernel kernel);

    bool knows_names() const { return name_at_.load(std::memory_order_acquire) != 0; }
    bool knows_inputs() const { return inputs_at_.load(std::memory_order_acquire) != 0; }
    bool knows_variables() const { return value_at_.load(std::memory_order_acquire) != 0; }

    uint64_t step_if_known(Kernel kernel) const { return knows_names() ? step(kernel) : 0; }

    // These need knows_names().
    uint64_t step(Kernel kernel) const { return read_at<uint64_t>(parameters(kernel)); }
    std::string_view name(Kernel kernel) const { return read_at<std::string_view>(kernel.object + name_at_); }
    std::string_view type(Kernel kernel) const {
        return read_at<std::string_view>(kernel.object + name_at_ + sizeof(std::string_view));
    }

    size_t output_count(Kernel kernel) const;
    // The Tensor, or 0 if it is not set.
    Word output(Kernel kernel, size_t at) const;
    // Its NodeDef, or 0 if that is not where we expect it.
    static Word node(Kernel kernel);
    // Whether it has ended with an error. A context's status comes right before its parameters, and is 0 or 1 if all
    // is well, by version.
    bool has_failed(Kernel kernel) const {
        return knows_names() && parameters_at_ >= sizeof(Word) &&
               read_at(kernel.context + parameters_at_ - sizeof(Word)) > 1;
    }
    // Of all its inputs together, such as "[2,3]". Needs knows_inputs().
    std::string broadcast_shape(Kernel kernel) const;
    // 0 if one of them is stored out of line. Needs knows_inputs().
    uint64_t hash_input_shapes(Kernel kernel) const;

    // These need knows_inputs().
    size_t input_count(Kernel kernel) const { return read_at<size_t>(parameters(kernel) + inputs_at_ + sizeof(Word)); }
    Word input(Kernel kernel, size_t at) const { return read_at(input_entry(kernel, at) + sizeof(Word)); }
    bool is_reference_input(Kernel kernel, size_t at) const { return read_at(input_entry(kernel, at)) != 0; }

    // These need knows_variables().
    VariableBuffers variable(Kernel kernel, size_t at) const;
    // The Tensor of the variable whose handle has this data; 0 if the handle is of something else.
    Word value_of(Word handle) const;

    enum class Kind : uint8_t { kOther, kAssignment, kCompiledFunction, kElementwise };

    [[gnu::cold, gnu::noinline]] static Kind classify(Kernel kernel);
    // The same, remembered by class.
    Kind kind(Kernel kernel) {
        // A vptr is aligned, so its low bits can hold the answer.
        const Word vptr = read_at(kernel.object);
        std::atomic<Word>& known = kinds_[mix(0, vptr) % kinds_.size()];
        Word entry = known.load(std::memory_order_relaxed);
        if ((entry & ~kKindMask) != vptr)
            known.store(entry = vptr | static_cast<Word>(classify(kernel)), std::memory_order_relaxed);
        return static_cast<Kind>(entry & kKindMask);
    }

private:
    static constexpr Word kKindMask = 3;
    static constexpr int kAttempts = 64;

    Word parameters(Kernel kernel) const { return read_at(kernel.context + parameters_at_); }
    Word input_entry(Kernel kernel, size_t at) const;
    bool is_variable(Word vptr) const;

    Word (*input_of_context_)(Word context, int index);
    std::string (*shape_of_tensor_)(Word tensor);
    std::vector<Vtable> variable_vtables_;
    std::atomic<int> input_attempts_ = kAttempts;
    std::atomic<int> name_attempts_ = kAttempts;
    std::atomic<int> name_failures_ = 0;
    std::atomic<int> variable_attempts_ = kAttempts;
    std::atomic<size_t> parameters_at_ = 0;  // In the context.
    std::atomic<size_t> name_at_ = 0;        // In the kernel.
    std::atomic<size_t> inputs_at_ = 0;      // In the parameters.
    std::atomic<size_t> variable_at_ = 0;    // In a handle.
    std::atomic<size_t> value_at_ = 0;       // In a variable.
    std::array<std::atomic<Word>, 1024> kinds_{};
};

}  // namespace tfmemprof
