// A name keeps the last step's tensors alive until its line has made the next ones.

#include <algorithm>
#include <map>

#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {
namespace {

// The line of the training loop whose result it is. A model's own loops lie within that line.
FrameId loop_line_of(const Catalog& catalog, const TensorKind& kind) {
    if (kind.is_variable || kind.is_compiled || kind.is_heap || kind.row.role == Role::kInputPipeline) return {};
    FrameId found{};
    for (const FrameId id : catalog.frames(catalog[catalog[kind.origin].place].stack)) {
        const Frame& frame = catalog[id];
        if (catalog[frame.function] == "__call__" || frame.kind == CodeKind::kOptimizer) break;
        if (frame.kind == CodeKind::kUser && frame.nesting == Nesting::kInLoop) found = id;
    }
    return found;
}

}  // namespace

Remedies stale_name(const RemedyContext& context) {
    const Replay& replay = context.replay;
    const Replay::Step& step = replay.step_of(replay.peak_column);
    std::map<const TensorKind*, FrameId> lines;
    for (const TensorKind& kind : replay.kinds) lines[&kind] = loop_line_of(context.catalog, kind);
    std::map<FrameId, size_t> runs_again_at;
    for (const Piece& piece : replay.pieces) {
        if (piece.born >= step.first && piece.from < step.until)
            runs_again_at.try_emplace(lines[piece.kind], piece.from);
    }
    const auto is_stale = [&](const Piece& piece) {
        const auto again = runs_again_at.find(lines[piece.kind]);
        return is_set(lines[piece.kind]) && piece.born < step.first && again != runs_again_at.end() &&
               piece.until > again->second && piece.until < step.until;
    };
    std::map<FrameId, double> stale;
    for (const Piece& piece : replay.pieces) stale[lines[piece.kind]] += is_stale(piece) ? piece.bytes : 0;
    std::erase_if(stale, [&](const auto& line) { return line.second * 50 < replay.peak(); });
    if (stale.empty()) return {};

    WhatIf changed(replay);
    for (const Piece& piece : replay.pieces) {
        if (!stale.contains(lines[piece.kind])) continue;
        // In every step but the one that made it.
        const Replay::Step& its = replay.step_of(piece.from);
        changed.add(piece, piece.born < its.first ? piece.from : its.until, piece.until, -1);
    }
    Remedy remedy{.kind = "release_name",
                  .line = std::ranges::max_element(stale, {}, [](const auto& line) { return line.second; })->first,
                  .effect = Effect::kNone,
                  .condition = "Nothing changes if no later code reads it.",
                  .saves = changed.saving()};
    std::vector<std::string> places;
    for (const auto& [line, bytes] : stale) {
        remedy.edits.push_back({.kind = EditKind::kRelease, .line = line});
        places.push_back(words::place(context.catalog, line));
    }
    remedy.change = "Release the result of " + words::listed(places) + " before the next step.";
    return {remedy};
}

}  // namespace tfmemprof::remedies
