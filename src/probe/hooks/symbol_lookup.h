// The hook on the dlsym of the interpreter and ctypes, which all sets of import hooks share.
#pragma once

#include "probe/hooks/import_patches.h"

namespace tfmemprof {

// In the order of their listeners' calls.
enum class HookSet : uint8_t { kMalloc, kSignals };

// Returns `hooks` with the one on dlsym added. Before Python takes a function from a library, that one calls
// `before_lookup`, and for a function in `hooks` it returns the hook. Call it once for each set.
std::vector<ImportHook> add_lookup_hook(HookSet set, std::vector<ImportHook> hooks, void (*before_lookup)() noexcept);

}  // namespace tfmemprof
