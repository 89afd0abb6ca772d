// The shuffle comes before the map that makes the elements large.

#include "diagnosis/remedies/buffers.h"

namespace tfmemprof::remedies {

Remedies shuffle_first(const RemedyContext& context) {
    // Code that has not run yet may repeat the dataset.
    const bool keeps_order =
        context.recording.status == Status::kCompleted && context.is_precondition_met("pure_maps_before_shuffle");
    const std::string change = "Shuffle before the map() that loads the data, while the elements are small.";
    Remedies found;
    for (const HeldBuffer& buffer : held_buffers(context)) {
        if (buffer.stage->kind != StageKind::kShuffle) continue;
        const DatasetStage* maps = nullptr;
        context.catalog.table<DatasetStage>().for_each([&](DatasetStageId, const DatasetStage& stage) {
            if (stage.kind == StageKind::kMaps && context.catalog.user_line(stage.place) == buffer.line) maps = &stage;
        });
        const Bytes loaded = buffer.stage->element_bytes;
        if (maps == nullptr || (loaded > 0 && maps->element_bytes * 2 > loaded)) continue;
        const uint64_t as_large_as = loaded == 0 ? 0 : buffer.elements * maps->element_bytes / loaded;
        found.push_back(
            {.kind = "shuffle_before_loading",
             .line = buffer.line,
             .change = keeps_order ? change : change + " Random numbers, and the order of the elements, may change.",
             .effect = keeps_order ? Effect::kNone : Effect::kTraining,
             .saves = buffer.saving(context.replay, as_large_as),
             .edits = {{.kind = EditKind::kShuffleFirst, .line = buffer.line, .old_value = maps->buffer_size}}});
    }
    return found;
}

}  // namespace tfmemprof::remedies
