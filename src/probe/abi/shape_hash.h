// Tells shapes apart without formatting them, which would cost as much as the rest of the allocation hook.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "ledger/fields.h"
#include "probe/abi/annotation_abi.h"
#include "probe/abi/tensor_layout.h"

namespace tfmemprof {

// Of the TensorShape at `shape`. None if its dimensions are stored out of line. Inline, there are up to six of 16
// bits or three of 32, and the bytes after the last one are uninitialized.
inline std::optional<uint64_t> hash_inline_shape(Word shape) {
    const auto rank = read_at<uint8_t>(shape + kRankInTensor);
    const auto representation = read_at<uint8_t>(shape + kRepresentationInTensor);
    if (representation > 1) return std::nullopt;
    const unsigned bit_count = (rank * 16U) << representation;
    if (bit_count > 96) return std::nullopt;
    const __uint128_t dimensions = read_at<__uint128_t>(shape) & ((__uint128_t{1} << bit_count) - 1);
    return mix(mix(0, static_cast<uint64_t>(dimensions)),
               static_cast<uint64_t>(dimensions >> 64U) | (uint64_t{rank} << 32U) | (uint64_t{representation} << 40U));
}

// TensorFlow's shape callbacks capture one reference, to a TensorShape. For each type of callback, that is checked
// against its first results. Any other callback is called every time. Thread-safe.
class ShapeHasher {
public:
    uint64_t hash_shape(const Annotation& note) {
        if (!note.describes_tensor()) return 0;
        const auto function = read_at<FunctionLayout>(word_of(note.shape_callback));
        for (const CallbackType& type : types_) {
            if (type.invoker.load(std::memory_order_relaxed) != function.invoker) continue;
            if (type.match_count.load(std::memory_order_relaxed) < kRequiredMatchCount) break;
            if (const auto hash = hash_inline_shape(function.capture)) return *hash;
            break;
        }
        return hash_formatted_shape(note);
    }

private:
    static constexpr int kRequiredMatchCount = 8;

    // Of std::function in libstdc++.
    struct FunctionLayout {
        Word capture;
        Word second_capture;
        Word manager;
        Word invoker;
    };

    struct CallbackType {
        std::atomic<Word> invoker = 0;
        std::atomic<int> match_count = 0;  // Negative after a mismatch.
    };

    [[gnu::noinline]] uint64_t hash_formatted_shape(const Annotation& note);
    // Null if `types_` is full.
    CallbackType* find_or_add_type(Word invoker);

    std::array<CallbackType, 8> types_{};
};

}  // namespace tfmemprof
