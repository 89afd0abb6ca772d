// Lets a struct list its members once, for hashing and for the capture's codec.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>

// The order is the order on disk: add members at the end only.
#define TFMEMPROF_FIELDS(...)         \
    auto fields() {                   \
        return std::tie(__VA_ARGS__); \
    }                                 \
    auto fields() const {             \
        return std::tie(__VA_ARGS__); \
    }

namespace tfmemprof {

template <class T>
concept HasFields = requires(T value) { value.fields(); };

// Folds `word` into `state`. Caches treat equal 64-bit results as equal keys.
inline uint64_t mix(uint64_t state, uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(state ^ word ^ 0xA0761D6478BD642FULL) * 0x9E3779B97F4A7C15ULL;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64U);
}

inline uint64_t mix(uint64_t state, std::string_view text) {
    state = mix(state, text.size());
    uint64_t word = 0;
    if (text.size() < sizeof word) {
        for (const char letter : text) word = (word << 8U) | static_cast<unsigned char>(letter);
        return mix(state, word);
    }
    for (size_t at = 0; at + sizeof word < text.size(); at += sizeof word) {
        std::memcpy(&word, text.data() + at, sizeof word);
        state = mix(state, word);
    }
    std::memcpy(&word, text.data() + text.size() - sizeof word, sizeof word);
    return mix(state, word);
}

struct Hash {
    size_t operator()(uint64_t word) const { return mix(0, word); }

    template <HasFields T>
    size_t operator()(const T& value) const {
        uint64_t state = 0;
        std::apply([&](auto... field) { ((state = mix(mix(state, 1), static_cast<uint64_t>(field))), ...); },
                   value.fields());
        return state;
    }
};

template <class Key, class Value>
using FlatMap = tsl::robin_map<Key, Value, Hash>;

}  // namespace tfmemprof
