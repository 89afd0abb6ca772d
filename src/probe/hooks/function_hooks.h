// The hooks that note who calls each function, on the thread that launches it.
#pragma once

#include "probe/hooks/probe.h"

namespace tfmemprof {

// Throws UnknownLayout, and has then added none.
void add_function_hooks(Probe& probe);

}  // namespace tfmemprof
