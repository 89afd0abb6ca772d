// What would lower a peak, found by replay. A new kind is a file here, and a line in `kAll`.
#pragma once

#include <array>
#include <optional>

#include "analysis/replay/what_if.h"
#include "diagnosis/finding.h"
#include "diagnosis/words.h"
#include "ledger/recording.h"

namespace tfmemprof {

// An upper bound on what a change does to the program's results. kTraining promises only a correct gradient.
enum class Effect : uint8_t { kNone, kNumerics, kTraining };

struct Remedy {
    std::string_view kind;
    FrameId line{};
    std::string change;
    Effect effect = Effect::kTraining;
    // What `effect` depends on, as a sentence. The editors in patches/ prove it from the source, or make no patch.
    std::string condition;
    double saves = 0;
    // Where replay cannot know the order of the ops, or the copies that an op will make.
    std::optional<std::pair<double, double>> range;
    std::vector<Edit> edits;       // All or none of them are made. Empty if the recording cannot support a patch.
    bool needs_rehearsal = false;  // Replay cannot tell what it saves.
};

struct RemedyContext {
    Attributor& attributor;
    const Catalog& catalog;
    const Recording& recording;
    const Replay& replay;
    const std::vector<Finding>& findings;
    bool is_on_gpu = false;

    std::vector<Observation> observed(ObservationKind kind) const;
    // The first line that made such a call of Keras's; none if none did.
    FrameId line_of_call(std::string_view call) const;
    // The line that constructed the first layer.
    FrameId line_of_first_layer() const;
    // Whether runtime/preconditions.py checked it at least once, and it held each time.
    bool is_precondition_met(std::string_view name) const;
    bool trains_with_fit() const;
    // The peak is in validation or prediction, at a batch size that training does not share.
    bool is_batch_of_evaluation() const;
    // Grappler then orders the step's ops, in a way of its own each time.
    bool runs_in_graph() const;
    // Those of the optimizers that updated, by the line that made each.
    std::vector<std::pair<FrameId, std::string>> optimizers() const;
    // Each line that asked for the replay's batch is to ask for `batch`.
    std::vector<Edit> batch_edits(uint64_t batch) const;
};

using Remedies = std::vector<Remedy>;

namespace remedies {

using Finder = Remedies (*)(const RemedyContext& context);

Remedies accumulation(const RemedyContext& context);
Remedies chunks(const RemedyContext& context);
Remedies leak_fix(const RemedyContext& context);
Remedies lighter_optimizer(const RemedyContext& context);
Remedies mixed_precision(const RemedyContext& context);
Remedies recompute(const RemedyContext& context);
Remedies shuffle_first(const RemedyContext& context);
Remedies smaller_batch(const RemedyContext& context);
Remedies smaller_buffer(const RemedyContext& context);
Remedies stale_name(const RemedyContext& context);
Remedies xla(const RemedyContext& context);

constexpr auto kAll = std::to_array<Finder>({leak_fix, stale_name, shuffle_first, smaller_buffer, recompute, chunks,
                                             xla, mixed_precision, accumulation, smaller_batch, lighter_optimizer});
// These concern memory that is the host's wherever the model runs.
constexpr auto kOfProcess = std::to_array<Finder>({leak_fix, shuffle_first, smaller_buffer});

}  // namespace remedies

// Only those that take enough off the peak to be worth an edit, and those that only a rehearsal can judge.
Remedies find_remedies(const RemedyContext& context, std::span<const remedies::Finder> finders);

}  // namespace tfmemprof
