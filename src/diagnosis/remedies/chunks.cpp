// One large temporary is computed a part at a time.

#include <algorithm>
#include <set>

#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {

Remedies chunks(const RemedyContext& context) {
    constexpr double kChunks = 8;
    const Replay& replay = context.replay;
    const Replay::Step& step = replay.step_of(replay.peak_column);
    const auto is_users_temporary = [&](const Piece& piece) {
        const Attribution& who = piece.who();
        return !piece.kind->is_variable && !who.in_input_pipeline && who.library == CodeKind::kLibrary &&
               who.link == Link::kExact && who.line == who.running_line() && piece.count == 1 &&
               (piece.until < step.until || !step.trains) && piece.until - piece.from < replay.levels.size();
    };
    const Piece* largest = nullptr;
    for (const Piece& piece : replay.pieces) {
        if (!piece.is_live_in(replay.peak_column) || !is_users_temporary(piece)) continue;
        if (largest == nullptr || piece.bytes > largest->bytes) largest = &piece;
    }
    if (largest == nullptr || largest->bytes * 6 < replay.peak() || largest->kind->sides.size() < 2) return {};
    // Chunks help only where it is reduced to something small.
    const auto is_result = [&](const Piece& piece) {
        return piece.bytes >= largest->bytes / 2 && piece.from >= largest->from && piece.is_live_in(step.until - 1);
    };
    const bool is_weights_size = std::ranges::any_of(replay.kinds, [&](const TensorKind& kind) {
        return kind.is_variable && kind.row.bytes == largest->row().bytes;
    });
    if (is_weights_size || std::ranges::any_of(replay.pieces, is_result)) return {};

    WhatIf changed(replay);
    bool has_gradient = false;
    const Frame& line = context.catalog[largest->who().line];
    for (const Piece& piece : replay.pieces) {
        const Frame& its = context.catalog[piece.who().line];
        if (piece.kind->is_variable || its.file != line.file || its.function != line.function) continue;
        if (piece.row().bytes * 4 < largest->row().bytes) continue;
        changed.scale(piece, 1 / kChunks);
        has_gradient = has_gradient || piece.who().backward;
    }
    // As for `recompute`: Grappler could update a weight before the second pass has read it.
    const std::string recomputing = context.runs_in_graph()
                                        ? " within tf.recompute_grad, with `dependency_optimization` off."
                                        : " within tf.recompute_grad.";
    return {{.kind = "chunks",
             .line = largest->who().line,
             .change = "Compute " + words::tensor(largest->row()) + " in 8 chunks, and reduce each" +
                       (has_gradient ? recomputing : " before the next."),
             .effect = Effect::kNumerics,
             .condition = "Only the rounding changes if the chunks are independent and draw no random numbers.",
             .saves = changed.saving()}};
}

}  // namespace tfmemprof::remedies
