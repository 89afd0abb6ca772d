// Half the batch.

#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {

Remedies smaller_batch(const RemedyContext& context) {
    const uint64_t batch = context.replay.batch;
    if (batch < 2) return {};
    const uint64_t half = batch / 2;
    const std::vector<Edit> edits = context.batch_edits(half);
    return {{.kind = "smaller_batch",
             .line = edits.front().line,
             .change = words::smaller_batch(batch, half),
             .effect = Effect::kTraining,
             .saves = WhatIf(context.replay).saving(static_cast<double>(half) / static_cast<double>(batch)),
             .edits = edits}};
}

}  // namespace tfmemprof::remedies
