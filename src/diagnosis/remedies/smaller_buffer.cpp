// A stage of the input pipeline holds fewer elements.

#include "diagnosis/remedies/buffers.h"

namespace tfmemprof::remedies {
namespace {

// 1,250 gives 1,000.
uint64_t round_figure(uint64_t number) {
    return number < 10 ? std::max<uint64_t>(number, 1) : 10 * round_figure(number / 10);
}

Remedy shrink(const RemedyContext& context, const HeldBuffer& buffer) {
    const DatasetStage& stage = *buffer.stage;
    Remedy remedy{.kind = "smaller_buffer", .line = buffer.line};
    if (stage.kind == StageKind::kCache) {
        remedy.change = "Give cache() a file name, or move it to where the elements are small.";
        remedy.effect = Effect::kNone;
        remedy.condition =
            "Nothing changes if the file is new, and the stages that cache() moves past are deterministic.";
        remedy.saves = buffer.saving(context.replay, 0);
        return remedy;
    }
    const bool is_shuffle = stage.kind == StageKind::kShuffle;
    const uint64_t fewer = is_shuffle ? round_figure(buffer.elements / 8) : 2;
    const std::string before = words::number(stage.buffer_size == 0 ? buffer.elements : stage.buffer_size);
    remedy.change = is_shuffle ? "Shuffle " + words::number(fewer) + " elements, not " + before + ", which mixes less."
                               : "Prefetch 2 elements, not " + before + ".";
    if (!is_shuffle && context.is_precondition_met("pure_prefetch_input")) {
        remedy.effect = Effect::kNone;
    } else if (!is_shuffle) {
        remedy.change += " A source with state or random numbers may then give other elements.";
    }
    remedy.saves = buffer.saving(context.replay, fewer);
    remedy.edits = {{.kind = EditKind::kBufferSize,
                     .line = buffer.line,
                     .name = is_shuffle ? "shuffle" : "prefetch",
                     .old_value = stage.buffer_size,
                     .new_value = fewer}};
    return remedy;
}

}  // namespace

Remedies smaller_buffer(const RemedyContext& context) {
    Remedies found;
    for (const HeldBuffer& buffer : held_buffers(context)) found.push_back(shrink(context, buffer));
    return found;
}

}  // namespace tfmemprof::remedies
