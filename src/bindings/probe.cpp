// Attaching to TensorFlow, and starting and stopping the recording.

#include "bindings/bindings.h"
#include "bindings/main_thread.h"
#include "probe/attachment.h"
#include "probe/python/heap.h"
#include "probe/recorder.h"
#include "session/builtin_functions.h"
#include "session/cards.h"
#include "session/exit_status.h"
#include "session/heartbeat.h"
#include "session/lifecycle.h"
#include "session/system_exit.h"
#include "session/workers.h"
#include "system/descendants.h"
#include "system/process.h"

namespace tfmemprof {
namespace {

constinit MainThreadCall start_sampling;
constinit MainThreadCall read_modules;

}  // namespace

void bind_probe(nb::module_& module) {
    module.def("start_capture", start_capture);
    module.def("seal_at_exit", [](File& capture) { return seal_at_exit(std::move(capture)); });
    module.def("seal_own_capture", seal_own_capture);
    using Callable = nb::typed<nb::callable, nb::object(...)>;
    module.def("watch_system_exit", [](const Callable& listener) { watch_system_exit(listener.ptr()); });
    module.def("copy_builtin",
               [](const Callable& function) { return nb::steal<Callable>(copy_builtin(function.ptr())); });
    module.def("redirect_builtin", [](const Callable& function, const Callable& replacement) {
        redirect_builtin(function.ptr(), replacement.ptr());
    });
    module.def("die_with_parent", os::die_with_parent);
    module.def("stop_self", os::stop_self);
    module.def("exit_with_descendants", os::exit_with_descendants);
    module.def("start_heartbeat", start_heartbeat);
    module.def("count_arenas", python::count_arenas);
    module.def("start_heap_sampler", start_heap_sampler);
    module.def("keep_heap_sampler_out", keep_heap_sampler_out);
    module.def("note_thread_start", note_thread_start);
    module.def("note_thread_end", note_thread_end);
    module.def("note_process_start", note_process_start);
    module.def("note_clean_up_at_exit", note_clean_up_at_exit);
    module.def("stop_recording", stop_recording);
    nb::enum_<Capability>(module, "Capability")
        .value("GRAPH_LINES", Capability::kGraphLines)
        .value("XLA_PLAN", Capability::kXlaPlan)
        .value("HEAP", Capability::kHeap)
        .value("HOLDERS", Capability::kHolders)
        .value("NVML", Capability::kNvml);
    module.def("note_capability_on", note_capability_on);
    module.def("note_capability_off",
               [](Capability capability, const std::string& reason) { note_capability_off(capability, reason); });
    module.def("on_fall_back", [](MainThreadCall::Function listener) {
        start_sampling.set(std::move(listener));
        Recorder::instance().on_fall_back([] { start_sampling.request(); });
    });
    module.def("attach", attach);
    module.def("attach_to_python", attach_to_python);
    module.def("fall_back", [](const std::string& reason) { Recorder::instance().fall_back(reason); });
    module.def("is_sampled", [] { return Recorder::instance().mode() == Mode::kSampled; });
    module.def("record_sample", record_sample);
    module.def("set_hooked", set_hooked);
    module.def("set_accelerators", set_accelerators);
    module.def("card_pools", card_pools);
    module.def("record_gpu_readings", record_gpu_readings);
    module.def("on_compiled", [](MainThreadCall::Function listener) {
        read_modules.set(std::move(listener));
        Heartbeat::on_compiled([] { read_modules.request(); });
    });
    module.def("take_new_compiled_buffer", [] {
        return Recorder::instance().with_lock(
            [](LockedState& locked) { return std::exchange(locked.has_new_compiled_buffer, false); });
    });
    module.def("compiled_modules", [] {
        std::vector<nb::bytes> modules;
        for (const std::string& bytes : compiled_modules()) modules.emplace_back(bytes.data(), bytes.size());
        return modules;
    });
    module.def("pool_fragmentation", pool_fragmentation);
    module.def("hooked_classes", hooked_classes);
    module.def("warn", [](const std::string& message) { warn(message); });
}

}  // namespace tfmemprof
