#include "summary/steps.h"

#include <algorithm>
#include <array>

#include "analysis/steps.h"

namespace tfmemprof {

std::optional<StepsEntry> steps_entry(const Catalog& catalog, const std::vector<Steps>& counters) {
    constexpr std::array kKinds{"batch", "batch", "scope", "function", "update", "function", "gradient", "session"};
    static_assert(kKinds.size() == static_cast<size_t>(StepKind::kPhase));
    const auto counter = step_counter(counters);
    if (!counter) return std::nullopt;
    const Steps& steps = counters[*counter];
    return StepsEntry{.count = steps.count,
                      .kind = kKinds.at(static_cast<size_t>(steps.kind)),
                      .name = unless_empty(catalog[steps.name])};
}

std::vector<PhaseEntry> phase_entries(const Catalog& catalog, const std::vector<Steps>& counters) {
    const auto most = [&](StepKind kind, std::string_view name = {}) {
        uint64_t count = 0;
        for (const Steps& steps : counters) {
            if (steps.kind == kind && (name.empty() || catalog[steps.name] == name))
                count = std::max(count, steps.count);
        }
        return count;
    };
    // An eager `fit` counts each step twice, as a batch and as an update.
    const uint64_t training =
        std::max({most(StepKind::kTrainBatch), most(StepKind::kUpdate), most(StepKind::kTrainingFunction)});
    const uint64_t tested = most(StepKind::kOtherBatch, "test");
    const uint64_t validation = most(StepKind::kPhase, "validation");
    std::vector<PhaseEntry> phases{{"training", training},
                                   {"validation", validation},
                                   {"evaluation", tested - std::min(tested, validation)},
                                   {"prediction", most(StepKind::kOtherBatch, "predict")},
                                   {"function", most(StepKind::kPhase, "function")},
                                   {"model call", most(StepKind::kPhase, "model call")},
                                   {"gradient", training > 0 ? 0 : most(StepKind::kGradient)},
                                   {"session", training > 0 ? 0 : most(StepKind::kSessionRun)}};
    std::erase_if(phases, [](const PhaseEntry& phase) { return phase.steps == 0; });
    return phases;
}

bool has_uncounted_batches(const Catalog& catalog, const std::vector<Steps>& counters) {
    return std::ranges::any_of(counters, [&](const Steps& steps) {
        return steps.kind == StepKind::kPhase && steps.count > 0 && catalog[steps.name] == "execution of unknown size";
    });
}

}  // namespace tfmemprof
