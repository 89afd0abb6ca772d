// Remedies, and `advise`.

#include "summary/advise/advice.h"

#include "bindings/members.h"

namespace tfmemprof {

void bind_advice(nb::module_& module) {
    const nb::exception<AdviceError> advice_error(module, "AdviceError");
    nb::enum_<Effect>(module, "Effect")
        .value("NONE", Effect::kNone)
        .value("NUMERICS", Effect::kNumerics)
        .value("TRAINING", Effect::kTraining);
    nb::enum_<EditKind>(module, "EditKind")
        .value("BUFFER_SIZE", EditKind::kBufferSize)
        .value("SHUFFLE_FIRST", EditKind::kShuffleFirst)
        .value("RELEASE", EditKind::kRelease)
        .value("BATCH", EditKind::kBatch)
        .value("BATCH_VARIABLE", EditKind::kBatchVariable)
        .value("ACCUMULATE", EditKind::kAccumulate)
        .value("PRECISION", EditKind::kPrecision)
        .value("PLAIN_SGD", EditKind::kPlainSgd)
        .value("RECOMPUTE_CLASS", EditKind::kRecomputeClass)
        .value("XLA", EditKind::kXla)
        .value("COPY_VIEW", EditKind::kCopyView)
        .value("DROP_TRACEBACK", EditKind::kDropTraceback)
        .value("BOUND_CACHE", EditKind::kBoundCache)
        .value("CLOSE_FIGURE", EditKind::kCloseFigure)
        .value("COLLECT", EditKind::kCollect);
    bind_result<EditEntry, Location>(module, "EditEntry");
    bind_result<RemedyEntry, Location>(module, "RemedyEntry");
    bind_result<SourceFacts>(module, "SourceFacts");
    bind_result<Trial>(module, "Trial");
    bind_result<Recipe>(module, "Recipe");
    bind_result<DroppedRemedy>(module, "DroppedRemedy");
    bind_result<Advice>(module, "Advice");

    using Texts = std::pair<std::string, std::string>;
    using Edits = std::vector<EditEntry>;
    module.def(
        "advise",
        [](std::optional<Bytes> memory, std::optional<uint64_t> batch, bool is_simulated,
           const nb::typed<nb::callable, Texts(Trial)>& rehearse,
           const nb::typed<nb::callable, bool(SourceFacts, Edits)>& can_patch) {
            return advise({memory, batch, is_simulated},
                          {[&](const Trial& trial) { return nb::cast<Texts>(rehearse(Trial(trial))); },
                           [&](const SourceFacts& sources, const Edits& edits) {
                               return nb::cast<bool>(can_patch(SourceFacts(sources), Edits(edits)));
                           }});
        },
        "memory"_a.none(), "batch"_a.none(), "is_simulated"_a, "rehearse"_a, "can_patch"_a);
}

}  // namespace tfmemprof
