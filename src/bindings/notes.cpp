// What TensorFlow's Python side learns: sources, graphs, layers, dataset stages and batches.

#include "bindings/bindings.h"
#include "capture/profile_import.h"
#include "ledger/function_name.h"
#include "probe/python/runtime_notes.h"
#include "probe/recorder.h"

namespace tfmemprof {
namespace {

template <class Change>
void change_sources(const Change& change) {
    Recorder::instance().with_lock([&](LockedState& locked) { change(locked.places.sources()); });
}

void bind_sources(nb::module_& module) {
    nb::enum_<CodeKind>(module, "CodeKind")
        .value("GRADIENT", CodeKind::kGradient)
        .value("OPTIMIZER", CodeKind::kOptimizer)
        .value("INPUT", CodeKind::kInput)
        .value("BOOKKEEPING", CodeKind::kBookkeeping)
        .value("TRACING", CodeKind::kTracing)
        .value("INITIALIZER", CodeKind::kInitializer);
    nb::class_<SourceLine>(module, "SourceLine")
        .def(nb::init<std::string, uint32_t, std::string>(), "file"_a, "line"_a, "function"_a);
    module.def("add_source_root", [](const std::string& prefix, bool is_user) {
        change_sources([&](SourceFiles& sources) { sources.add_root(prefix, is_user); });
    });
    module.def("add_source_rule", [](const std::string& part, const std::string& function, CodeKind kind) {
        change_sources([&](SourceFiles& sources) { sources.add_rule(part, function, kind); });
    });
    module.def(
        "add_cell",
        [](const std::string& file, const std::string& label, const std::string& code) {
            change_sources([&](SourceFiles& sources) { sources.add_cell(file, label, code); });
        },
        kScansEnvironment);
    module.def("add_generated_source", [](const std::string& file, const std::map<uint32_t, SourceLine>& lines) {
        change_sources([&](SourceFiles& sources) { sources.add_generated(file, lines); });
    });
}

}  // namespace

void bind_notes(nb::module_& module) {
    bind_sources(module);
    module.def("set_property", notes::set_property, kScansEnvironment);
    module.def("current_place", notes::current_place);
    module.def("is_in_gradient", notes::is_in_gradient);
    module.attr("SESSION_GRAPH") = std::string(kSessionGraph);
    module.def("add_graph", notes::add_graph, kScansEnvironment);
    module.def("add_compiled_buffer", notes::add_compiled_buffer);

    nb::enum_<LayerKind>(module, "LayerKind")
        .value("BUILT_IN", LayerKind::kBuiltIn)
        .value("CUSTOM", LayerKind::kCustom)
        .value("MODEL", LayerKind::kModel)
        .value("OPTIMIZER", LayerKind::kOptimizer);
    module.def("add_layer", notes::add_layer, kScansEnvironment);
    module.def("enter_layer", notes::enter_layer);
    module.def("leave_layer", notes::leave_layer);
    module.def("set_variable_place", notes::set_variable_place);
    module.def("set_new_variable", notes::set_new_variable);
    module.def("set_module", notes::set_module);
    module.def("taped_place", notes::taped_place);
    module.def("swap_forward_place", notes::swap_forward_place);

    nb::enum_<StageKind>(module, "StageKind")
        .value("MAPS", StageKind::kMaps)
        .value("GROUPS", StageKind::kGroups)
        .value("UNIQUE", StageKind::kUnique)
        .value("SOURCE", StageKind::kSource)
        .value("SHUFFLE", StageKind::kShuffle)
        .value("PREFETCH", StageKind::kPrefetch)
        .value("CACHE", StageKind::kCache)
        .value("INTERLEAVE", StageKind::kInterleave)
        .value("COPY_TO_DEVICE", StageKind::kCopyToDevice)
        .value("READER", StageKind::kReader);
    module.def("add_batch_stage", notes::add_batch_stage);
    module.def("add_dataset_stage", notes::add_dataset_stage);
    module.def("name_dataset_stage", notes::name_dataset_stage);

    nb::enum_<ObservationKind>(module, "ObservationKind")
        .value("TRACE", ObservationKind::kTrace)
        .value("COMPILATION", ObservationKind::kCompilation)
        .value("MODEL", ObservationKind::kModel)
        .value("CUSTOM_GRADIENT", ObservationKind::kCustomGradient)
        .value("PY_FUNCTION", ObservationKind::kPyFunction)
        .value("GRAPH_OP", ObservationKind::kGraphOp)
        .value("CALL", ObservationKind::kCall)
        .value("CALLBACK", ObservationKind::kCallback)
        .value("BATCH_SIZE", ObservationKind::kBatchSize)
        .value("TAPE", ObservationKind::kTape)
        .value("PINNED_GRAPHS", ObservationKind::kPinnedGraphs)
        .value("LIVE_MODELS", ObservationKind::kLiveModels)
        .value("HELD_BY_NAME", ObservationKind::kHeldByName)
        .value("HELD_BY_GRADIENT", ObservationKind::kHeldByGradient)
        .value("HELD_BY_PY_FUNCTION", ObservationKind::kHeldByPyFunction)
        .value("HELD_BY_GARBAGE", ObservationKind::kHeldByGarbage);
    module.def("count", [](ObservationKind kind, const std::string& subject, const std::string& detail) {
        Recorder::instance().record([&](LockedState& locked) { locked.count(kind, subject, detail); });
    });
    module.def("count_tape", notes::count_tape);
    nb::enum_<StepKind>(module, "StepKind")
        .value("UPDATE", StepKind::kUpdate)
        .value("TRAINING_FUNCTION", StepKind::kTrainingFunction)
        .value("GRADIENT", StepKind::kGradient)
        .value("SESSION_RUN", StepKind::kSessionRun)
        .value("PHASE", StepKind::kPhase);
    module.def("count_steps", notes::count_steps);
    module.def("plain_function_name", [](const std::string& name) { return std::string(plain_function_name(name)); });
    module.def("count_batches", notes::count_batches);
    module.def(
        "add_spans",
        [](const std::vector<SpanFields>& spans) {
            // One at a time, so that no hook waits long.
            for (const SpanFields& span : spans)
                Recorder::instance().record(
                    [&](LockedState& locked) { locked.ledger.apply(intern_span(locked.interner, span)); });
        },
        kWithoutGil);
}

}  // namespace tfmemprof
