// Each update adds up the gradients of several smaller batches.

#include <algorithm>
#include <set>

#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {

Remedies accumulation(const RemedyContext& context) {
    const Replay& replay = context.replay;
    const auto optimizers = context.optimizers();
    const uint64_t parts = replay.batch % 4 == 0 ? 4 : 2;
    if (optimizers.empty() || replay.batch == 0 || replay.batch % parts != 0 || context.is_batch_of_evaluation())
        return {};

    // The sums take as much as the weights. The update waits for all the gradients, and makes their means.
    double weights = 0;
    double variables = 0;
    for (const Piece& piece : replay.pieces) {
        if (!piece.kind->is_variable || !piece.is_live_in(replay.peak_column)) continue;
        variables += piece.bytes;
        weights += piece.row().role == Role::kWeights ? piece.bytes : 0;
    }
    const double smaller = WhatIf(replay).peak(1 / static_cast<double>(parts));
    const double likeliest = std::max(smaller + weights, variables + (3 * weights));
    Remedy remedy{.kind = "gradient_accumulation",
                  .line = optimizers.front().first,
                  .change = words::accumulation(parts, replay.batch / parts),
                  .effect = Effect::kTraining,
                  .condition =
                      "This assumes Keras 3's own `train_step`, no strategy, a mean loss, and no "
                      "`steps_per_epoch`, schedule or moving average.",
                  .saves = replay.peak() - likeliest,
                  .range = {{replay.peak() - likeliest - weights, replay.peak() - smaller - weights}}};
    if (!context.is_precondition_met("accumulating_fit")) return {remedy};

    remedy.edits = context.batch_edits(replay.batch / parts);
    std::set<FrameId> edited_lines;
    context.catalog.table<Layer>().for_each([&](LayerId id, const Layer& layer) {
        if (layer.kind != LayerKind::kOptimizer ||
            !context.is_precondition_met("fit_optimizer." + std::to_string(index_of(id))))
            return;
        const FrameId line = context.catalog.user_line(layer.constructed);
        if (!edited_lines.insert(line).second) return;
        remedy.edits.push_back({.kind = EditKind::kAccumulate,
                                .line = line,
                                .name = context.catalog[layer.class_name],
                                .new_value = parts});
    });
    if (edited_lines.empty()) remedy.edits.clear();
    remedy.condition.clear();
    return {remedy};
}

}  // namespace tfmemprof::remedies
