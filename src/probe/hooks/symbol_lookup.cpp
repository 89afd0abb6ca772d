#include "probe/hooks/symbol_lookup.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace tfmemprof {
namespace {

struct LookupClient {
    std::vector<ImportHook> hooks;
    void (*before_lookup)() noexcept;
};

constinit std::array<std::atomic<const LookupClient*>, 2> lookup_clients{};
constinit std::atomic<void* (*)(void*, const char*)> real_dlsym = nullptr;

[[gnu::noinline]] void* look_up_in_library(void* library, const char* name) {
    for (const LookupClient* client : lookup_clients) {
        if (client != nullptr) client->before_lookup();
    }
    void* found = real_dlsym.load()(library, name);
    // For a program that calls a hooked function through ctypes.
    for (const LookupClient* client : lookup_clients) {
        if (client == nullptr) continue;
        const auto hook = std::ranges::find(client->hooks, found, &ImportHook::real);
        if (hook != client->hooks.end()) return hook->hook;
    }
    return found;
}

// A library is hooked before Python first calls it. A hook on dlopen would change whose search path counts.
void* look_up_symbol(void* library, const char* name) {
    // These two depend on the caller, so this must end in a jump.
    if (library == RTLD_DEFAULT || library == RTLD_NEXT) return real_dlsym.load()(library, name);
    return look_up_in_library(library, name);
}

}  // namespace

std::vector<ImportHook> add_lookup_hook(HookSet set, std::vector<ImportHook> hooks, void (*before_lookup)() noexcept) {
    void* real = definition_of("dlsym");
    if (real == nullptr) return hooks;
    real_dlsym = reinterpret_cast<void* (*)(void*, const char*)>(real);
    lookup_clients.at(static_cast<size_t>(set)) = new LookupClient{hooks, before_lookup};
    hooks.push_back(
        {.name = "dlsym", .real = real, .hook = reinterpret_cast<void*>(&look_up_symbol), .is_for_python_only = true});
    return hooks;
}

}  // namespace tfmemprof
