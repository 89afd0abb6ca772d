// What the program's steps were, and the phases in which any ran.
#pragma once

#include "ledger/catalog.h"
#include "ledger/events.h"
#include "summary/members.h"

namespace tfmemprof {

struct StepsEntry {
    uint64_t count = 0;
    std::string kind;
    OptionalText name;
    TFMEMPROF_KEYS(count, kind, name)
};

struct PhaseEntry {
    std::string name;
    uint64_t steps = 0;
    TFMEMPROF_KEYS(name, steps)
};

std::optional<StepsEntry> steps_entry(const Catalog& catalog, const std::vector<Steps>& counters);
// Only steps that ran to their end count. In this order: "training", "validation", "evaluation", "prediction",
// "function" and "model call"; and where nothing trained, "gradient" and "session".
std::vector<PhaseEntry> phase_entries(const Catalog& catalog, const std::vector<Steps>& counters);
// Whether Keras may have run more batches than were counted, in the last execution of `steps_per_execution`.
bool has_uncounted_batches(const Catalog& catalog, const std::vector<Steps>& counters);

}  // namespace tfmemprof
