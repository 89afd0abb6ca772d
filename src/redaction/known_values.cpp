#include "redaction/known_values.h"

#include <array>
#include <atomic>
#include <cstring>
#include <string>

#include "redaction/characters.h"
#include "redaction/redaction.h"
#include "redaction/values.h"

namespace tfmemprof::redaction {
namespace {

constexpr size_t kMinValueBytes = 6;
constexpr size_t kMinWordBytes = 12;
constexpr size_t kMaxValueBytes = 4096;
// Values from source and prose may take only half, so that they cannot crowd out those of the environment.
constexpr size_t kMaxValueCount = 4096;
constexpr unsigned kBucketBits = 10;

struct KnownValue {
    std::string text;
    const KnownValue* next = nullptr;
};

// An insert-only hash table, keyed by a value's first 4 bytes. It has no lock, so fork() cannot leave one held, and its
// nodes are never freed, so hooks may read it while the process exits.
constinit std::array<std::atomic<const KnownValue*>, size_t{1} << kBucketBits> buckets{};
constinit std::atomic<size_t> value_count{0};

std::atomic<const KnownValue*>& get_bucket(const char* start) {
    uint32_t prefix = 0;
    std::memcpy(&prefix, start, sizeof prefix);
    return buckets[(prefix * 0x9E3779B1U) >> (32 - kBucketBits)];
}

void insert_value(std::string_view value, size_t max_count) {
    if (value_count >= max_count || contains(value, kRedacted)) return;
    value = value.substr(0, kMaxValueBytes);
    std::atomic<const KnownValue*>& bucket = get_bucket(value.data());
    for (const KnownValue* known = bucket; known != nullptr; known = known->next) {
        if (known->text == value) return;
    }
    auto* added = new KnownValue{.text = std::string(value), .next = bucket};
    while (!bucket.compare_exchange_weak(added->next, added)) {
    }
    ++value_count;
}

}  // namespace

void remember_value(std::string_view value) {
    const bool is_mixed = std::ranges::any_of(value, is_digit) && std::ranges::any_of(value, is_letter);
    if (value.size() >= (is_mixed ? kMinValueBytes : kMinWordBytes) || is_opaque(value))
        insert_value(value, kMaxValueCount);
}

void remember_if_opaque(std::string_view value, Sensitivity sensitivity) {
    const auto digit_count = std::ranges::count_if(value, is_digit);
    bool is_distinctive = sensitivity == Sensitivity::kCertain || digit_count > 0;
    if (sensitivity == Sensitivity::kPossible) {
        is_distinctive =
            is_standalone_credential(value) || (value.size() >= kMinWordBytes && digit_count >= 3 &&
                                                !contains(value, ".") && std::ranges::any_of(value, is_upper));
    }
    if (is_distinctive && is_opaque(value)) insert_value(value, kMaxValueCount / 2);
}

void scan_known_values(std::string_view text, Matches& matches) {
    if (value_count == 0) return;
    for (size_t index = 0; index + kMinValueBytes <= text.size();) {
        const std::string_view rest = text.substr(index);
        size_t length = 0;
        for (const KnownValue* known = get_bucket(rest.data()); known != nullptr; known = known->next) {
            const bool is_truncated = rest.size() >= kMinWordBytes && known->text.starts_with(rest);
            if (is_truncated || rest.starts_with(known->text)) length = std::max(length, known->text.size());
        }
        if (length > 0) matches.push_back(rest.substr(0, length));
        index += std::max<size_t>(length, 1);
    }
}

}  // namespace tfmemprof::redaction
