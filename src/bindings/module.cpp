#include "bindings/bindings.h"

NB_MODULE(_core, module) {
    // Programs keep profilers in globals to the end, which is no fault to tell them of.
    nanobind::set_leak_warnings(false);
    module.doc() = "The C++ core. Private: see src/bindings.";
    tfmemprof::bind_redaction(module);
    tfmemprof::bind_results(module);
    tfmemprof::bind_advice(module);
    tfmemprof::bind_capture(module);
    tfmemprof::bind_live(module);
    tfmemprof::bind_series(module);
    tfmemprof::bind_telemetry(module);
    tfmemprof::bind_probe(module);
    tfmemprof::bind_notes(module);
    tfmemprof::bind_holders(module);
    tfmemprof::bind_simulation(module);
    tfmemprof::bind_sandbox(module);
}
