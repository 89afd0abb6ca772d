// Observes the SystemExit that ends the interpreter. Python passes it to no hook, and drops it before atexit runs.
#pragma once

#include "probe/python/declarations.h"

namespace tfmemprof {

// `listener(exception)` is called when the interpreter reads the `code` of an uncaught SystemExit, but not of a
// subclass. Its own exceptions are discarded. Needs the GIL.
void watch_system_exit(PyObject* listener);

}  // namespace tfmemprof
