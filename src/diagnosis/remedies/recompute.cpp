// Each block keeps only its output, and runs again when its gradient is due.

#include <algorithm>
#include <numeric>

#include "analysis/replay/repeated_blocks.h"
#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {
namespace {

// The column in which the most is kept for the gradient.
size_t turn_of(const Replay& replay, const Replay::Step& step) {
    std::vector<double> kept(step.until - step.from + 1);
    for (const Piece& piece : replay.pieces) {
        if (piece.row().role != Role::kActivation || piece.from < step.from || piece.from >= step.until) continue;
        kept[piece.from - step.from] += piece.bytes;
        kept[std::min(piece.until, step.until) - step.from] -= piece.bytes;
    }
    std::partial_sum(kept.begin(), kept.end(), kept.begin());
    return step.from + static_cast<size_t>(std::max_element(kept.begin(), kept.end() - 1) - kept.begin());
}

struct Recomputation {
    double saves = 0;
    double largest_block = 0;
    double work = 0;  // The bytes that are made a second time.
};

// One block in one step.
struct Pass {
    std::vector<const Piece*> kept;
    std::vector<const Piece*> gradients;
    const Piece* output = nullptr;
    size_t forward_end = 0;
    size_t backward_begin = 0;  // 0 until it is seen.
    double bytes = 0;
};

void follow(Pass& pass, const Piece& piece, size_t turn) {
    const bool is_backward = piece.who().backward;
    if (piece.from > turn) {
        // A graph runs its small ops long before their time.
        const bool is_large = pass.output != nullptr && piece.bytes * 2 >= pass.output->bytes;
        if (is_backward && is_large && pass.backward_begin == 0) pass.backward_begin = piece.from;
        if (is_backward && is_large) pass.gradients.push_back(&piece);
        return;
    }
    if (!is_backward) pass.forward_end = piece.from + 1;
    if (piece.until <= turn) return;
    pass.kept.push_back(&piece);
    pass.bytes += piece.bytes;
    if (!is_backward && piece.bytes * 64 >= pass.bytes) pass.output = &piece;
}

void drop_kept(WhatIf& changed, const Pass& pass, const std::vector<Pass>& passes, const Replay::Step& step) {
    const size_t back = pass.backward_begin == 0 ? step.until : pass.backward_begin;
    // Grappler may put off the gradients of the weights, but a recomputed block's gradient is one call.
    size_t done = step.until;
    for (const Pass& other : passes) done = other.backward_begin > back ? std::min(done, other.backward_begin) : done;
    const auto end_with_block = [&](const Piece& piece) {
        if (done < std::min(piece.until, step.until)) changed.add(piece, done, piece.until, -1);
    };
    for (const Piece* piece : pass.kept) {
        if (piece == pass.output) continue;
        changed.add(*piece, pass.forward_end, std::min(back, piece->until), -1);
        end_with_block(*piece);
    }
    // The last one goes on to the block before.
    const auto late = std::ranges::lower_bound(pass.gradients, done, {}, &Piece::from);
    for (const Piece* piece : std::ranges::subrange(pass.gradients.begin(), late))
        if (piece != *std::prev(late)) end_with_block(*piece);
}

Recomputation replay_recomputed(const Replay& replay, const RepeatedBlocks& blocks) {
    Recomputation result;
    WhatIf changed(replay);
    for (const Replay::Step& step : replay.steps) {
        const size_t turn = turn_of(replay, step);
        std::vector<Pass> passes(blocks.count);
        for (const Piece& piece : replay.pieces) {
            if (piece.born < step.first || piece.from >= step.until || piece.kind->power == 0) continue;
            if (const auto block = blocks.block_of.find(piece.kind); block != blocks.block_of.end())
                follow(passes[block->second], piece, turn);
        }
        const bool has_backward = std::ranges::any_of(passes, &Pass::backward_begin);
        for (const Pass& pass : passes) {
            // A step that ran out of memory never came to its gradients.
            if (pass.backward_begin == 0 && (has_backward || step.trains || &step != &replay.steps.back())) continue;
            drop_kept(changed, pass, passes, step);
            result.largest_block = std::max(result.largest_block, pass.bytes);
            result.work += pass.bytes;
        }
    }
    result.saves = changed.saving();
    return result;
}

}  // namespace

Remedies recompute(const RemedyContext& context) {
    const std::vector<RepeatedBlocks> choices = repeated_blocks(context.catalog, context.replay);
    const RepeatedBlocks* chosen = nullptr;
    Recomputation best;
    for (const RepeatedBlocks& blocks : choices) {
        const Recomputation tried = replay_recomputed(context.replay, blocks);
        // Of two that save about as much, the one with less to do again.
        if (tried.saves <= best.saves * (tried.work < best.work ? 0.9 : 1.1)) continue;
        best = tried;
        chosen = &blocks;
    }
    if (chosen == nullptr) return {};

    const bool is_compiled = std::ranges::any_of(context.replay.kinds, &TensorKind::is_compiled);
    // Grappler's dependency optimization would let a weight be updated before the second pass has read it.
    Remedy remedy{.kind = "recompute",
                  .line = chosen->line,
                  .change = "Recompute each of the " + words::number(chosen->count) + " `" + chosen->name +
                            "` blocks, with `dependency_optimization` off.",
                  .effect = is_compiled ? Effect::kNumerics : Effect::kNone,
                  .condition =
                      "`keras.remat` is correct only without random numbers, masks, added losses, "
                      "moving statistics and mixed precision.",
                  .saves = best.saves,
                  .range = {{best.saves - best.largest_block, best.saves + (best.largest_block / 2)}}};
    if (!chosen->is_function && context.is_precondition_met("stateless_block." + chosen->name))
        remedy.edits = {{.kind = EditKind::kRecomputeClass, .line = chosen->line, .name = chosen->name}};
    return {remedy};
}

}  // namespace tfmemprof::remedies
