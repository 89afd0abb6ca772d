// The hooks on every allocate and free method of TensorFlow's allocators.
#pragma once

#include "probe/hooks/probe.h"

namespace tfmemprof {

void add_allocator_hooks(Probe& probe);

}  // namespace tfmemprof
