// Without the preloaded library, patches every loaded object's imports of the functions that set the action for SIGBUS
// or block it. Each call is forwarded unchanged.
#include <dlfcn.h>
#include <sys/auxv.h>

#include <cerrno>
#include <csignal>
#include <mutex>

#include "probe/attachment.h"
#include "probe/hooks/symbol_lookup.h"
#include "probe/recorder.h"
#include "system/process.h"
#include "system/signal_hooks.h"

namespace tfmemprof {
namespace {

// Never destroyed, like the recorder.
struct SignalPatches {
    ImportPatches imports;
    // A fork takes it too: a child could never load a library if we had been walking the loader's list.
    std::mutex mutex;
    std::atomic<int> process_id = 0;  // Of the process that last started a capture.
};
constinit std::atomic<SignalPatches*> signal_patches = nullptr;

void renew_handler_if_sigbus(int number) {
    if (number != SIGBUS) return;
    const int error = errno;
    os::renew_bus_error_handler();
    errno = error;
}

int hook_sigaction(int number, const struct sigaction* action, struct sigaction* previous) {
    const int result = ::sigaction(number, action, previous);
    if (action != nullptr) renew_handler_if_sigbus(number);
    return result;
}

sighandler_t hook_signal(int number, sighandler_t handler) {
    const sighandler_t previous = ::signal(number, handler);
    renew_handler_if_sigbus(number);
    return previous;
}

template <auto kSetMask>
int hook_set_mask(int how, const sigset_t* signals, sigset_t* previous) {
    if (os::blocks_sigbus(how, signals)) os::clear_unblocked_flag();
    return kSetMask(how, signals, previous);
}

template <class Function>
ImportHook make_signal_hook(const char* name, Function* hook) {
    return {.name = name, .real = definition_of(name), .hook = reinterpret_cast<void*>(hook)};
}

}  // namespace

void start_signal_patches() {
    if (::dlsym(RTLD_DEFAULT, os::SignalHooks::kSymbol) != nullptr || is_sanitizer_loaded()) return;
    if (signal_patches == nullptr) {
        const std::vector hooks{make_signal_hook("sigaction", hook_sigaction), make_signal_hook("signal", hook_signal),
                                make_signal_hook("sigprocmask", hook_set_mask<::sigprocmask>),
                                make_signal_hook("pthread_sigmask", hook_set_mask<::pthread_sigmask>)};
        signal_patches =
            new SignalPatches{.imports = {add_lookup_hook(HookSet::kSignals, hooks, update_signal_patches),
                                          {::getauxval(AT_BASE), reinterpret_cast<Word>(&start_signal_patches)}}};
        const auto unlock = [] { signal_patches.load()->mutex.unlock(); };
        os::on_fork([] { signal_patches.load()->mutex.lock(); }, unlock, unlock);
    }
    signal_patches.load()->process_id = os::process_id();
    update_signal_patches();
    os::clear_unblocked_flag();
}

void update_signal_patches() noexcept {
    SignalPatches* patches = signal_patches;
    // In a forked child, a thread that is gone may hold the loader's list.
    if (patches == nullptr || patches->process_id != os::process_id()) return;
    Recorder::instance().guard([&] {
        std::unique_lock lock(patches->mutex);
        const bool is_unchanged = patches->imports.knows(ImportPatches::take_census());
        patches->imports.apply(patches->imports.wait_for_census(lock), true);
        // A new library's constructor ran before its imports were patched.
        if (!is_unchanged) os::renew_bus_error_handler();
    });
}

}  // namespace tfmemprof
