#include "session/cards.h"

#include <algorithm>

#include "probe/attachment.h"
#include "probe/recorder.h"

namespace tfmemprof {
namespace {

Observation reading_without_bytes(LockedState& locked, const std::vector<std::string>& devices, Bytes pool) {
    std::string names;
    for (const std::string& device : devices) names.append(names.empty() ? "" : ",").append(device);
    return {.kind = ObservationKind::kCardReading, .subject = locked.interner.text(names, true), .count = pool};
}

}  // namespace

std::vector<Bytes> card_pools(const Cards& cards) {
    std::vector<Bytes> pools;
    for (const std::vector<std::string>& devices : cards) {
        Bytes& pool = pools.emplace_back();
        for (const std::string& device : devices) pool += pool_size(device).pool;
    }
    return pools;
}

bool record_gpu_readings(const Cards& cards, const std::vector<Bytes>& pools, const std::vector<Bytes>& readings) {
    if (readings.size() != cards.size() || pools != card_pools(cards)) return false;
    Recorder::instance().record([&](LockedState& locked) {
        for (size_t index = 0; index < cards.size(); ++index) {
            if (readings[index] == 0) continue;
            Observation reading = reading_without_bytes(locked, cards[index], pools[index]);
            reading.bytes = readings[index];
            const auto is_no_news = [&](const Observation& known) {
                return known.kind == reading.kind && known.subject == reading.subject &&
                       std::pair(known.bytes, known.count) >= std::pair(reading.bytes, reading.count);
            };
            if (std::ranges::none_of(locked.ledger.observations(), is_no_news)) locked.ledger.apply(reading);
        }
    });
    return true;
}

}  // namespace tfmemprof
