// The whole process's memory, by kind and, for the sampled heap, by line.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "analysis/attribution/attribution.h"
#include "ledger/recording.h"

namespace tfmemprof {

enum class Memory : uint8_t { kTensors, kNative, kNumpy, kPython, kMappings, kChildren, kStacks, kOwnPool };
constexpr size_t kKindsOfMemory = 8;

Memory memory_of(Purpose purpose);
std::string_view name_of(Memory memory);

struct Account {
    std::string_view name;
    int64_t bytes = 0;
    bool is_estimate = false;
};

// They add up to the reading's RSS. Without samples, the heap cannot be told apart.
std::vector<Account> accounts_of(const ProcessMemory& resident, bool has_samples, bool has_pool_tables = false);

// Whether RSS stayed below half of `bytes` throughout, as with a large np.zeros that is never written.
bool is_mostly_nonresident(const Recording& recording, Bytes bytes);
// Whether that holds for the peak of the sampled heap, which then hides any smaller peak.
bool has_nonresident_heap_peak(const Recording& recording);

// The most that the driver gave the process on one card.
struct CardReading {
    std::vector<std::string> devices;
    Bytes bytes = 0;
    std::vector<Account> accounts;  // They add up to it.
};

// The fullest first.
std::vector<CardReading> card_readings(const Recording& recording);

struct HeapLine {
    Bytes bytes = 0;
    Memory memory{};
    FrameId line{};
};

// Largest first.
std::vector<HeapLine> heap_lines(Attributor& attributor, const Moment& moment);

}  // namespace tfmemprof
