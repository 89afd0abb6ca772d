#include "diagnosis/remedies/leak_fix.h"

#include <algorithm>
#include <set>

#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {
namespace {

constexpr uint64_t kCacheBound = 8;

std::optional<Edit> edit_for_holder(const Part& part) {
    const Holding& holding = part.holding;
    if (holding.by == HeldBy::kGarbage) return Edit{.kind = EditKind::kCollect, .line = part.line.id};
    if (holding.by != HeldBy::kName) return std::nullopt;
    if (holding.link(LinkKind::kTraceback) != nullptr)
        return Edit{.kind = EditKind::kDropTraceback, .line = holding.line.id};
    if (holding.link(LinkKind::kBase) != nullptr) return Edit{.kind = EditKind::kCopyView, .line = holding.line.id};
    if (const PathLink* cache = holding.link(LinkKind::kCache))
        return Edit{.kind = EditKind::kBoundCache, .line = part.line.id, .name = cache->name, .new_value = kCacheBound};
    return std::nullopt;
}

// The oldest of its blocks go, and those of the latest cycle stay.
double saving_without(const Replay& replay, const Finding& leak) {
    const std::set<OriginId> origins(leak.origins.begin(), leak.origins.end());
    std::vector<const Piece*> held;
    double all = 0;
    for (const Piece& piece : replay.pieces) {
        if (!piece.is_live_in(replay.peak_column) || !origins.contains(piece.kind->origin)) continue;
        held.push_back(&piece);
        all += piece.bytes;
    }
    std::ranges::stable_sort(held, {}, &Piece::born);
    const bool is_cache = !leak.edits.empty() && leak.edits[0].kind == EditKind::kBoundCache;
    double to_go = std::min(static_cast<double>(leak.bytes),
                            all - (leak.bytes_per_cycle * static_cast<double>(is_cache ? kCacheBound : 1)));
    WhatIf changed(replay);
    for (const Piece* piece : held) {
        if (to_go <= 0) break;
        // Not from its birth, since the cycle that makes it still does.
        changed.add(*piece,
                    std::min(piece->from + (piece->born < replay.step_of(piece->from).first ? 0 : 1), piece->until),
                    piece->until, -std::min(1.0, to_go / piece->bytes));
        to_go -= piece->bytes;
    }
    return changed.saving();
}

}  // namespace

std::vector<Edit> edits_for_leak(const Part& part, std::string_view kind) {
    std::optional<Edit> edit = edit_for_holder(part);
    const bool rebuilds_models =
        part.repeats(Activity::kModel) != nullptr && !part.clears_session && part.holding.by != HeldBy::kName;
    if (kind == "open_figures") {
        edit = {.kind = part.closes_figures ? EditKind::kCollect : EditKind::kCloseFigure, .line = part.line.id};
    } else if (rebuilds_models || kind == "retracing") {
        // clear_session() and fewer traces both change seeded random numbers.
        edit.reset();
    }
    return edit ? std::vector{*edit} : std::vector<Edit>{};
}

Remedies leak_fix(const RemedyContext& context) {
    Remedies found;
    for (const Finding& leak : context.findings) {
        if (leak.origins.empty()) continue;
        found.push_back(
            {.kind = "fix_leak",
             .line = leak.line,
             .change = leak.recommendation,
             .effect = leak.edits.empty() ? Effect::kTraining : Effect::kNone,
             .condition = leak.edits.empty()
                              ? "Results change if the fix alters random state or a value that is used later."
                              : "Nothing changes if no later code depends on what is released.",
             .saves = saving_without(context.replay, leak),
             .edits = leak.edits});
    }
    return found;
}

}  // namespace tfmemprof::remedies
