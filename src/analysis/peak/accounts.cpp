#include "analysis/peak/accounts.h"

#include <algorithm>
#include <array>
#include <map>

namespace tfmemprof {
namespace {

// The driver is asked once a second, so its highest figure may have missed the tensors' peak.
std::vector<Account> card_accounts(Bytes reading, Bytes pool, Bytes peak) {
    const auto row = [](std::string_view name, Bytes bytes) {
        return Account{.name = name, .bytes = static_cast<int64_t>(bytes)};
    };
    if (peak > reading || pool > reading || (pool > 0 && peak > pool))
        return {row("all that the process had at a reading that missed the peak", reading)};
    if (pool == 0)
        return {row("tensors at their peak", peak), row("the driver's own pool and the CUDA context", reading - peak)};
    return {row("tensors at their peak", peak), row("pool not in use", pool - peak),
            row("outside TensorFlow's allocators", reading - pool)};
}

}  // namespace

Memory memory_of(Purpose purpose) {
    if (purpose == Purpose::kNumpy) return Memory::kNumpy;
    if (purpose == Purpose::kPython) return Memory::kPython;
    if (purpose == Purpose::kMapping) return Memory::kMappings;
    return purpose >= Purpose::kNative ? Memory::kNative : Memory::kTensors;
}

std::string_view name_of(Memory memory) {
    constexpr std::array<std::string_view, kKindsOfMemory> kNames{"tensors",         "native heap",   "NumPy arrays",
                                                                  "Python objects",  "mappings",      "child processes",
                                                                  "threads' stacks", "outside malloc"};
    return kNames.at(static_cast<size_t>(memory));
}

std::vector<Account> accounts_of(const ProcessMemory& resident, bool has_samples, bool has_pool_tables) {
    std::vector<Account> accounts;
    const auto add = [&](std::string_view name, auto bytes, bool is_estimate) {
        accounts.push_back({.name = name, .bytes = static_cast<int64_t>(bytes), .is_estimate = is_estimate});
    };
    add(name_of(Memory::kTensors), resident.tensors, false);
    add("pool not in use", resident.idle_pool, false);
    if (has_pool_tables) add("the GPU pools' tables", resident.pool_tables, false);
    if (has_samples) {
        add(name_of(Memory::kNative), resident.heap - resident.numpy - resident.large_objects, true);
        add(name_of(Memory::kNumpy), resident.numpy, true);
        add(name_of(Memory::kPython), resident.arenas + resident.large_objects, true);
    } else {
        add("native heap and NumPy arrays", resident.heap, false);
        add(name_of(Memory::kPython), resident.arenas, false);
    }
    // Older captures do not tell these apart from the rest and from files.
    if (resident.threads > 0) {
        add("anonymous mappings", resident.private_mappings, false);
        add("shared memory", resident.shared, false);
    }
    add("kept by malloc", resident.kept_by_malloc(), true);
    add("mapped files", resident.files, false);
    add("tfmemprof", resident.own, false);
    add("allocated but not resident", resident.not_resident(), true);
    add("the rest", resident.rest(), true);
    return accounts;
}

bool is_mostly_nonresident(const Recording& recording, Bytes bytes) {
    Bytes max_resident = 0;
    for (const TimedProcessMemory& reading : recording.process.timeline) {
        const ProcessMemory& resident = reading.resident;
        max_resident = std::max(max_resident, std::max(resident.peak, resident.bytes) - resident.files);
    }
    return max_resident > 0 && max_resident < bytes / 2;
}

bool has_nonresident_heap_peak(const Recording& recording) {
    const std::optional<MemoryUsage>& usage = recording.host ? recording.host : recording.heap;
    return usage && is_mostly_nonresident(recording, sum_of(usage->at_peak).bytes);
}

std::vector<CardReading> card_readings(const Recording& recording) {
    const Catalog& catalog = recording.catalog;
    std::vector<CardReading> cards;
    // Older captures have one figure for all cards, and not the pools' size at that time.
    const auto add = [&](const std::string& names, Bytes bytes, std::optional<Bytes> pool_then) {
        CardReading card{.bytes = bytes};
        Bytes peak = 0;
        Bytes pool = 0;
        for (const MemoryUsage& usage : recording.usages) {
            const std::string& device = catalog[catalog[usage.selection.allocator].device];
            if (names.empty() ? !device.starts_with("/GPU") : (names + ",").find(device + ",") == std::string::npos)
                continue;
            card.devices.push_back(device);
            peak += sum_of(usage.at_peak).bytes;
            pool += sum_of(usage.at_end).pool;
        }
        card.accounts = card_accounts(bytes, pool_then.value_or(pool), peak);
        if (card.devices.empty() && !names.empty()) card.devices = {names};
        cards.push_back(std::move(card));
    };
    for (const Observation& reading : recording.process.observations) {
        if (reading.kind == ObservationKind::kCardReading) add(catalog[reading.subject], reading.bytes, reading.count);
    }
    if (recording.driver_bytes > 0) add({}, recording.driver_bytes, std::nullopt);
    std::ranges::stable_sort(cards, std::greater(), &CardReading::bytes);
    return cards;
}

std::vector<HeapLine> heap_lines(Attributor& attributor, const Moment& moment) {
    const Catalog& catalog = attributor.catalog();
    std::map<std::pair<FrameId, Memory>, Bytes> sums;
    for (const Block& block : moment.blocks) {
        const OriginId origin = catalog[block.site].origin;
        sums[{attributor.of(origin).running_line(), memory_of(catalog[origin].purpose)}] += block.requested;
    }
    std::vector<HeapLine> lines;
    lines.reserve(sums.size());
    for (const auto& [key, bytes] : sums) lines.push_back({.bytes = bytes, .memory = key.second, .line = key.first});
    std::stable_sort(lines.begin(), lines.end(),
                     [](const HeapLine& a, const HeapLine& b) { return a.bytes > b.bytes; });
    return lines;
}

}  // namespace tfmemprof
