// Plain SGD, which keeps no state and makes next to no temporaries.

#include <algorithm>

#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {

Remedies lighter_optimizer(const RemedyContext& context) {
    const Replay& replay = context.replay;
    const auto optimizers = context.optimizers();
    double state = 0;
    WhatIf changed(replay);
    for (const Piece& piece : replay.pieces) {
        const bool is_state = piece.row().role == Role::kOptimizerState;
        state += is_state && piece.is_live_in(replay.peak_column) ? piece.bytes : 0;
        if (is_state || (is_optimizers(context.catalog, piece.who()) && !piece.kind->is_variable))
            changed.scale(piece, 0);
    }
    if (optimizers.empty() || state < kMiB) return {};

    // An eager update makes each scaled gradient before it subtracts it; a graph's reuses the gradient.
    WhatIf with_updates = changed;
    for (const Piece& piece : replay.pieces) {
        const bool is_eager_update = piece.who().node.empty() && piece.row().role == Role::kTemporary &&
                                     is_optimizers(context.catalog, piece.who());
        if (is_eager_update) with_updates.add(piece, piece.from, piece.from + 1, 1);
    }
    const std::string& first = optimizers.front().second;
    Remedy remedy{.kind = "lighter_optimizer",
                  .line = optimizers.front().first,
                  .change = (first == "SGD" ? "Drop the momentum" : "Use plain SGD for " + first) +
                            ", whose state takes " + words::size(state) + ", and tune the learning rate anew.",
                  .effect = Effect::kTraining,
                  .saves = with_updates.saving(),
                  .range = {{std::min(state, with_updates.saving()), changed.saving()}}};
    // Code may read the optimizer's state or restore it from a checkpoint.
    for (const auto& [line, name] : optimizers)
        remedy.edits.push_back({.kind = EditKind::kPlainSgd, .line = line, .name = name, .may_break = true});
    return {remedy};
}

}  // namespace tfmemprof::remedies
