// The seam to Python. Nothing here decides anything: it converts, and lets other threads run during long work.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <thread>

#include "bindings/strings.h"

namespace tfmemprof {

namespace nb = nanobind;
using namespace nb::literals;

class GilReleased {
public:
    GilReleased() = default;
    GilReleased(const GilReleased&) = delete;
    GilReleased& operator=(const GilReleased&) = delete;
    // Once it is shutting down, Python ends a daemon thread that asks for the GIL by unwinding it, which through
    // a destructor would abort the program. Such a thread waits for the end instead.
    ~GilReleased() {
        try {
            PyEval_RestoreThread(thread_);
        } catch (...) {
            while (true) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    }

private:
    PyThreadState* thread_ = PyEval_SaveThread();
};

constexpr nb::call_guard<GilReleased> kWithoutGil;

// Tells the redactor the credentials in the environment, which the program may have changed, as load_dotenv() does.
// It needs the GIL, which keeps os.environ from changing meanwhile.
struct EnvironmentScan {
    EnvironmentScan();
};

// For a function that stores or redacts text that the program computed.
constexpr nb::call_guard<EnvironmentScan> kScansEnvironment;

void bind_redaction(nb::module_& module);
void bind_results(nb::module_& module);
void bind_advice(nb::module_& module);
void bind_capture(nb::module_& module);
void bind_live(nb::module_& module);
void bind_series(nb::module_& module);
void bind_telemetry(nb::module_& module);
void bind_probe(nb::module_& module);
void bind_notes(nb::module_& module);
void bind_holders(nb::module_& module);
void bind_simulation(nb::module_& module);
void bind_sandbox(nb::module_& module);

}  // namespace tfmemprof
