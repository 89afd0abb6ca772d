// The result of `tfmemprof advise`, which measures remedies by rehearsing the job with them.
#pragma once

#include <functional>
#include <stdexcept>

#include "summary/summary.h"

namespace tfmemprof {

// Its message names the cause and the fix.
class AdviceError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct AdviceRequest {
    std::optional<Bytes> memory;
    std::optional<uint64_t> batch;  // Given if the job's arguments carry it. Otherwise it is changed by a patch.
    bool is_simulated = false;
};

// One rehearsal to be run.
struct Trial {
    std::string purpose;
    std::vector<EditEntry> edits;
    std::optional<uint64_t> batch;  // For the job's arguments.
    uint64_t steps = 3;
    std::optional<Bytes> card_bytes;  // If the simulated cards are to have more room than was asked for.
    TFMEMPROF_DETAILS(purpose, edits, batch, steps, card_bytes)
};

struct Stagehand {
    // Returns the capture, and the last thing that the job said.
    std::function<std::pair<std::string, std::string>(const Trial&)> rehearse;
    std::function<bool(const SourceFacts&, const std::vector<EditEntry>&)> can_patch;
};

struct Recipe {
    std::vector<std::string> kinds;
    std::optional<uint64_t> batch;
    Bytes peak_bytes = 0;
    Effect effect{};
    // As in RemedyEntry.
    bool verified = false;
    std::optional<double> update_error;
    std::optional<double> time_ratio;
    TFMEMPROF_KEYS(kinds, batch, peak_bytes, effect, verified, update_error, time_ratio)

    std::vector<std::string> changes;
    std::vector<EditEntry> edits;
    std::optional<double> step_seconds;
    TFMEMPROF_DETAILS(changes, edits, step_seconds)
};

struct DroppedRemedy {
    std::string kind;
    std::string reason;
    TFMEMPROF_KEYS(kind, reason)
};

struct Advice {
    int schema = 1;
    std::string target;
    Bytes peak_bytes = 0;
    std::string peak_basis = "measured";  // Or "replayed" from a smaller batch, or "at least".
    std::optional<Bytes> memory_bytes;
    std::optional<bool> fits;
    std::optional<uint64_t> batch;
    std::optional<uint64_t> largest_batch;
    std::optional<double> step_seconds;
    std::vector<RemedyEntry> remedies;
    std::optional<Recipe> recipe;
    std::vector<DroppedRemedy> dropped;
    std::vector<std::string> notes;
    uint64_t rehearsals = 0;
    TFMEMPROF_KEYS(schema, target, peak_bytes, peak_basis, memory_bytes, fits, batch, largest_batch, step_seconds,
                   remedies, recipe, dropped, notes, rehearsals)

    SourceFacts sources;
    bool is_simulated = false;
    TFMEMPROF_DETAILS(sources, is_simulated)
};

// Throws AdviceError.
Advice advise(const AdviceRequest& request, const Stagehand& stagehand);

}  // namespace tfmemprof
