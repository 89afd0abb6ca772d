// CRC-32C. Our own, because the libraries that offer it are ones that TensorFlow bundles.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tfmemprof {

inline constexpr std::array<uint32_t, 256> kChecksumTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * 0x82F63B78U);
        table[byte] = remainder;
    }
    return table;
}();

// Start with 0; pass the result back in to go on.
[[gnu::noinline]] inline uint32_t extend_checksum(uint32_t checksum, std::string_view bytes) {
    uint32_t state = ~checksum;
#if defined(__x86_64__) && defined(__linux__)
    // Between two events the table leaves the cache; the instruction needs none.
    if (__builtin_cpu_supports("sse4.2")) {
        for (const char byte : bytes) asm("crc32b %1, %0" : "+r"(state) : "qm"(byte));
        return ~state;
    }
#endif
    for (const char byte : bytes) {
        state = (state >> 8U) ^ kChecksumTable[(state ^ static_cast<unsigned char>(byte)) & 0xFFU];
    }
    return ~state;
}

// The same for the first `size` bytes of a word, 1 to 7 of them, without a loop.
inline uint32_t extend_checksum(uint32_t checksum, uint64_t word, unsigned size) {
#if defined(__x86_64__) && defined(__linux__)
    if (__builtin_cpu_supports("sse4.2")) [[likely]] {
        // Leading zero bytes leave a zero state as it is.
        const uint64_t state = ~checksum;
        uint64_t result = 0;
        asm("crc32q %1, %0" : "+r"(result) : "r"((word ^ state) << (64 - (8 * size))));
        return ~static_cast<uint32_t>(result ^ (state >> (8 * size)));
    }
#endif
    return extend_checksum(checksum, {reinterpret_cast<const char*>(&word), size});
}

}  // namespace tfmemprof
