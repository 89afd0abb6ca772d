// A mechanical change to the user's source, as far as a recording can tell it. Python finds it in the syntax.
#pragma once

#include <string>

#include "ledger/ids.h"

namespace tfmemprof {

// The comments say what an edit's `name` is.
enum class EditKind : uint8_t {
    kBufferSize,  // The stage.
    kShuffleFirst,
    kRelease,
    kBatch,
    kBatchVariable,   // The program slices its own batches; the line is one that runs a batch.
    kAccumulate,      // The optimizer's class.
    kPrecision,       // The policy.
    kPlainSgd,        // The optimizer's class.
    kRecomputeClass,  // The class.
    kXla,             // The step's function, or none for that of `fit`.
    kCopyView,
    kDropTraceback,
    kBoundCache,  // The function.
    kCloseFigure,
    kCollect,
};

constexpr bool is_batch_edit(EditKind kind) {
    return kind == EditKind::kBatch || kind == EditKind::kBatchVariable;
}

struct Edit {
    EditKind kind{};
    FrameId line{};
    std::string name;
    uint64_t old_value = 0;
    uint64_t new_value = 0;
    bool may_break = false;  // Only a dry run can show that the job still runs with it.
};

}  // namespace tfmemprof
