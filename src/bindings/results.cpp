// The result types.

#include "bindings/members.h"
#include "summary/batch_plan.h"
#include "summary/capture_events.h"
#include "summary/diff.h"
#include "summary/job.h"
#include "summary/samples.h"

namespace tfmemprof {
namespace {

// JSON has their names in lower case.
void bind_enums(nb::module_& module) {
    nb::enum_<Status>(module, "Status")
        .value("COMPLETED", Status::kCompleted)
        .value("FAILED", Status::kFailed)
        .value("KILLED", Status::kKilled)
        .value("RUNNING", Status::kRunning);
    nb::enum_<Basis>(module, "Basis")
        .value("EXACT", Basis::kExact)
        .value("SAMPLED", Basis::kSampled)
        .value("IMPORTED", Basis::kImported)
        .value("SIMULATED", Basis::kSimulated);
    nb::enum_<Verdict>(module, "Verdict")
        .value("OOM", Verdict::kOutOfMemory)
        .value("LEAK", Verdict::kLeak)
        .value("PEAK", Verdict::kPeak)
        .value("NOTE", Verdict::kNote);
    nb::enum_<Severity>(module, "Severity")
        .value("HIGH", Severity::kHigh)
        .value("MEDIUM", Severity::kMedium)
        .value("LOW", Severity::kLow);
    nb::enum_<Link>(module, "Link")
        .value("EXACT", Link::kExact)
        .value("INFERRED", Link::kInferred)
        .value("CALLER", Link::kCaller);
    nb::enum_<SpanKind>(module, "SpanKind")
        .value("OP", SpanKind::kOp)
        .value("STAGE", SpanKind::kStage)
        .value("STEP", SpanKind::kStep);
}

}  // namespace

void bind_results(nb::module_& module) {
    bind_enums(module);
    bind_result<Location>(module, "Location").def("place", &Location::place, "directory"_a.none());
    bind_result<PlaceEntry, Location>(module, "PlaceEntry");
    bind_result<FrameEntry, Location>(module, "FrameEntry");

    bind_result<TensorEntry, Location>(module, "TensorEntry");
    bind_result<PinEntry, TensorEntry>(module, "PinEntry");
    bind_result<RoleEntry>(module, "RoleEntry");
    bind_result<LineEntry, Location>(module, "LineEntry");
    bind_result<LayerEntry>(module, "LayerEntry");
    bind_result<TopLine, Location>(module, "TopLine");
    bind_result<PoolSummary>(module, "PoolSummary");
    bind_result<NeedSummary>(module, "NeedSummary");
    bind_result<OutOfMemorySummary>(module, "OutOfMemorySummary");
    bind_result<ScopeEntry>(module, "ScopeEntry");
    bind_result<LayerTreeEntry>(module, "LayerTreeEntry");
    bind_result<PartEntry>(module, "PartEntry");
    bind_result<RollUpEntry>(module, "RollUpEntry");
    bind_result<WhenEntry, Location>(module, "WhenEntry");
    bind_result<Overview>(module, "Overview")
        .def("outline", &Overview::outline, "most"_a)
        .def("outline_of_lines", &Overview::outline_of_lines, "most"_a);
    bind_result<GainEntry, Location>(module, "GainEntry");
    bind_result<GrowthEntry>(module, "GrowthEntry");
    bind_result<StretchSummary>(module, "StretchSummary");
    bind_result<DeviceSummary>(module, "DeviceSummary");

    bind_result<AccountEntry>(module, "AccountEntry");
    bind_result<ProcessReading>(module, "ProcessReading");
    bind_result<GpuSummary>(module, "GpuSummary");
    bind_result<ProcessTimeline>(module, "ProcessTimeline");
    bind_result<HeapEntry, Location>(module, "HeapEntry");
    bind_result<HeapSummary>(module, "HeapSummary");
    bind_result<ChildrenReading>(module, "ChildrenReading");
    bind_result<ChildrenSummary>(module, "ChildrenSummary");
    bind_result<StartsEntry, Location>(module, "StartsEntry");
    bind_result<ProcessSummary>(module, "ProcessSummary");

    bind_result<TimedStep>(module, "TimedStep");
    bind_result<TimedOp, Location>(module, "TimedOp");
    bind_result<TimedStage, Location>(module, "TimedStage");
    bind_result<TimingSummary>(module, "TimingSummary");
    bind_result<BufferEntry, Location>(module, "BufferEntry");

    bind_result<StackEntry>(module, "StackEntry");
    bind_result<LinkEntry>(module, "LinkEntry");
    bind_result<FindingEntry, Location>(module, "FindingEntry");
    bind_result<Verdicts>(module, "Verdicts");
    bind_result<CapabilityEntry>(module, "CapabilityEntry");
    bind_result<StepsEntry>(module, "StepsEntry");
    bind_result<PhaseEntry>(module, "PhaseEntry");
    bind_result<CardEntry>(module, "CardEntry");
    bind_result<SimulationSummary>(module, "SimulationSummary");
    bind_result<ExceptionEntry>(module, "ExceptionEntry");
    bind_result<Summary>(module, "Summary").def_prop_ro("has_memory", &Summary::has_memory);
    bind_result<WorkerEntry>(module, "WorkerEntry");
    bind_result<JobSummary, Summary>(module, "JobSummary");
    bind_result<SamplesSummary>(module, "SamplesSummary");
    bind_result<BandEntry, TensorEntry>(module, "BandEntry");
    bind_result<StepView>(module, "StepView");
    bind_result<AnnotatedLine>(module, "AnnotatedLine");
    bind_result<AnnotatedFile>(module, "AnnotatedFile");
    bind_result<TimelineSummary>(module, "TimelineSummary");

    bind_result<ChangeEntry>(module, "ChangeEntry");
    bind_result<LayerChange, ChangeEntry>(module, "LayerChange");
    bind_result<OpChange, ChangeEntry>(module, "OpChange");
    bind_result<RoleChange, ChangeEntry>(module, "RoleChange");
    bind_result<LineChange, Location>(module, "LineChange");
    bind_result<DeviceDiff, ChangeEntry>(module, "DeviceDiff");
    bind_result<Diff>(module, "Diff");
    bind_result<BatchPrediction>(module, "BatchPrediction");
    bind_result<BatchPlan>(module, "BatchPlan");
}

}  // namespace tfmemprof
