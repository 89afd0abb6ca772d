// The isolation of a dry run.

#include "bindings/bindings.h"
#include "sandbox/network_guard.h"

namespace tfmemprof {

void bind_sandbox(nb::module_& module) {
    module.def("build_network_filter", [] {
        const std::string program = sandbox::build_network_filter();
        return nb::bytes(program.data(), program.size());
    });
    nb::class_<sandbox::NetworkGuard>(module, "NetworkGuard")
        .def(nb::init<int>(), "channel"_a)
        .def("join", &sandbox::NetworkGuard::join, kWithoutGil);
}

}  // namespace tfmemprof
