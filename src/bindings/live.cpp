// The native halves of TFMemoryProfiler and MemoryTracker.

#include "summary/live.h"

#include "analysis/step_growth.h"
#include "bindings/members.h"
#include "probe/attachment.h"
#include "session/present.h"
#include "session/state.h"

namespace tfmemprof {
namespace {

void bind_profile(nb::module_& module) {
    bind_result<SnapshotEntry>(module, "SnapshotEntry");
    bind_result<TensorEventEntry>(module, "TensorEventEntry");
    bind_result<FunctionProfile>(module, "FunctionProfile");
    nb::enum_<ScopeEdge>(module, "ScopeEdge")
        .value("START", ScopeEdge::kStart)
        .value("END", ScopeEdge::kEnd)
        .value("BEFORE", ScopeEdge::kBefore)
        .value("AFTER", ScopeEdge::kAfter)
        .value("ERROR", ScopeEdge::kError);
    const nb::class_<ScopeToken> token(module, "ScopeToken");
    nb::class_<ProfileState>(module, "ProfileState")
        .def_ro("dropped_snapshots", &ProfileState::dropped_snapshots)
        .def("recording", &ProfileState::recording, kWithoutGil)
        .def("snapshots", snapshot_entries)
        .def("tensor_events", tensor_event_entries)
        .def("level", &ProfileState::level)
        .def("function_profiles", function_profiles, "layer_names"_a, kWithoutGil);
    nb::class_<Profile>(module, "Profile")
        .def(nb::init<std::string, bool>(), "device"_a, "keeps_tensor_events"_a)
        .def(
            "snapshot",
            [](Profile& profile, const std::string& name, std::optional<float> fragmentation) {
                const Snapshot snapshot = profile.snapshot(name, fragmentation);
                return Recorder::instance().with_lock(
                    [&](LockedState& locked) { return snapshot_entry(locked.ledger.catalog(), snapshot); });
            },
            "name"_a, "fragmentation"_a.none(), kScansEnvironment)
        .def(
            "enter",
            [](Profile& profile, const std::string& name, ScopeEdge edge) { return profile.enter(name, edge); },
            kScansEnvironment)
        .def("leave", &Profile::leave)
        .def("catch_up", &Profile::catch_up)
        .def("hold", &Profile::hold, kWithoutGil)
        .def("level", &Profile::level)
        .def("take_recent_peak", &Profile::take_recent_peak)
        .def("read_host", &Profile::read_host)
        .def("watch_nodes", &Profile::watch_nodes)
        .def("state", &Profile::state, kWithoutGil);
    nb::class_<StepGrowth>(module, "StepGrowth")
        .def(nb::init<>())
        .def("wants_host", &StepGrowth::wants_host)
        .def("add", &StepGrowth::add, "tensors"_a, "host"_a.none())
        .def("bytes_per_step", &StepGrowth::bytes_per_step);
}

void bind_tracker(nb::module_& module) {
    bind_result<AlertEntry>(module, "AlertEntry");
    bind_result<TrackerSummary>(module, "TrackerSummary").def(nb::init<>());
    nb::class_<Tracker>(module, "Tracker")
        .def(
            "__init__",
            [](Tracker* tracker, std::string device, double interval, Bytes threshold, size_t max_history) {
                new (tracker) Tracker({.device = std::move(device),
                                       .interval = std::chrono::duration<double>(interval),
                                       .threshold = threshold,
                                       .max_history = max_history});
            },
            "device"_a, "interval"_a, "threshold"_a, "max_history"_a)
        .def("catch_up", &Tracker::catch_up)
        .def("stop", &Tracker::stop)
        .def("set_threshold", &Tracker::set_threshold)
        .def("take_alerts",
             [](Tracker& tracker) {
                 const std::vector<Alert> alerts = tracker.take_alerts();
                 return alerts.empty() ? std::vector<AlertEntry>() : alert_entries(present_catalog(), alerts);
             })
        .def("state", [](const Tracker& tracker) { return summarize_tracker(tracker.state()); })
        .def("recording", &Tracker::recording, kWithoutGil)
        .def("open_scope", [](const Tracker& tracker, const std::string& name, const std::string& metadata) {
            return tracker.open_scope(name, metadata);
        });
    module.def("close_scope", [](uint64_t scope) {
        Recorder::instance().record([&](LockedState& locked) { session(locked).scopes.close(scope); });
    });
}

}  // namespace

void bind_live(nb::module_& module) {
    bind_profile(module);
    bind_tracker(module);
    nb::class_<DeviceState>(module, "DeviceState")
        .def_ro("bytes", &DeviceState::bytes)
        .def_ro("peak_bytes", &DeviceState::peak_bytes)
        .def_ro("refusals", &DeviceState::refusals)
        .def_ro("pool_bytes", &DeviceState::pool_bytes)
        .def_ro("limit_bytes", &DeviceState::limit_bytes);
    module.def("device_state", device_state);
    module.def("now", present_time);
    module.def("unix_seconds", [](double elapsed) { return Recorder::instance().unix_seconds(0) + elapsed; });
    module.def("event_count", event_count);
    module.def("is_scope_or_tape_open", is_scope_or_tape_open);
}

}  // namespace tfmemprof
