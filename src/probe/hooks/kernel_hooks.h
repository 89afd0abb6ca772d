// The hooks that note which kernel each thread runs, and which block each variable holds after it.
#pragma once

#include "probe/hooks/probe.h"

namespace tfmemprof {

// Throws UnknownLayout, and has then added none.
void add_kernel_hooks(Probe& probe);

}  // namespace tfmemprof
