// Intercepts a built-in function such as os.fork in place. The object stays the same, so it keeps its identity, its
// type and its pickled form, and references that were taken earlier are intercepted too. Needs the GIL.
#pragma once

#include "probe/python/declarations.h"

namespace tfmemprof {

// Returns a new reference to a built-in that runs the current implementation of `function`. Both functions throw
// std::invalid_argument unless `function` is a built-in function of a module.
PyObject* copy_builtin(PyObject* function);
// Later calls of `function` call `replacement`, whose frame is removed from tracebacks. Exceptions leave it normalized.
// Throws std::length_error after 8 redirections.
void redirect_builtin(PyObject* function, PyObject* replacement);

}  // namespace tfmemprof
