// XLA on or off. It plans the whole step anew, so only a rehearsal can tell what that saves.

#include <algorithm>

#include "analysis/steps.h"
#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {

Remedies xla(const RemedyContext& context) {
    const bool is_on =
        std::ranges::any_of(context.replay.kinds,
                            [](const TensorKind& kind) { return kind.is_compiled || kind.row.op == "XlaLaunch"; }) &&
        !context.runs_in_graph();
    Edit edit{.kind = EditKind::kXla, .new_value = is_on ? 0U : 1U, .may_break = true};
    const std::vector<Steps>& counters = context.recording.usages.front().at_end.steps;
    const std::optional<size_t> counter = step_counter(counters);
    if (context.trains_with_fit()) {
        edit.line = context.line_of_call("compile");
    } else if (counter && (counters[*counter].kind == StepKind::kTrainingFunction ||
                           counters[*counter].kind == StepKind::kFunction)) {
        edit.name = context.catalog[counters[*counter].name];
    } else {
        return {};
    }
    return {{.kind = "xla",
             .line = edit.line,
             .change = std::string(is_on ? "Turn XLA off: jit_compile=False." : "Turn XLA on: jit_compile=True.") +
                       " The rounding, random numbers and runtime checks differ under XLA.",
             .effect = Effect::kTraining,
             .edits = {edit},
             .needs_rehearsal = true}};
}

}  // namespace tfmemprof::remedies
