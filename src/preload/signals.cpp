// Interposes the calls that set the action for SIGBUS or block it. Each is forwarded unchanged.
#include <dlfcn.h>

#include <cerrno>
#include <csignal>

#include "preload/listeners.h"
#include "system/signal_hooks.h"

namespace {

template <class Function>
class NextDefinition {
public:
    constexpr explicit NextDefinition(const char* name) noexcept : name_(name) {}

    Function* get() {
        if (function_.load(std::memory_order_relaxed) == nullptr)
            function_ = reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name_));
        return function_.load(std::memory_order_relaxed);
    }

private:
    std::atomic<Function*> function_ = nullptr;
    const char* name_;
};

using SignalHandler = void (*)(int);
using SetMask = int(int, const sigset_t*, sigset_t*);

constinit NextDefinition<int(int, const struct sigaction*, struct sigaction*)> next_sigaction("sigaction");
constinit NextDefinition<SignalHandler(int, SignalHandler)> next_signal("signal");
constinit NextDefinition<SetMask> next_sigprocmask("sigprocmask");
constinit NextDefinition<SetMask> next_pthread_sigmask("pthread_sigmask");

[[gnu::tls_model("initial-exec")]] constinit thread_local bool* unblocked_flag = nullptr;

// At load time, since the first call may come from a signal handler, where dlsym is not safe.
[[gnu::constructor]] void resolve_signal_functions() {
    next_sigaction.get();
    next_signal.get();
    next_sigprocmask.get();
    next_pthread_sigmask.get();
}

int call_sigaction(int number, const struct sigaction* action, struct sigaction* previous) noexcept {
    return next_sigaction.get()(number, action, previous);
}

void register_unblocked_flag(bool* flag) noexcept {
    unblocked_flag = flag;
}

void clear_flag_if_blocking(int how, const sigset_t* signals) {
    if (unblocked_flag != nullptr && tfmemprof::os::blocks_sigbus(how, signals)) *unblocked_flag = false;
}

}  // namespace

extern "C" {
[[gnu::visibility("default")]] constinit tfmemprof::os::SignalHooks tfmemprof_signal_hooks{
    .call_sigaction = call_sigaction, .register_unblocked_flag = register_unblocked_flag, .on_action_change = nullptr};
}

namespace {

void notify_action_change() {
    const int error = errno;
    if (const auto listener = tfmemprof_signal_hooks.on_action_change.load()) listener();
    errno = error;
}

}  // namespace

TFMEMPROF_EXPORT int sigaction(int number, const struct sigaction* action, struct sigaction* previous) noexcept {
    const int result = call_sigaction(number, action, previous);
    if (number == SIGBUS && action != nullptr) notify_action_change();
    return result;
}

TFMEMPROF_EXPORT SignalHandler signal(int number, SignalHandler handler) noexcept {
    const SignalHandler previous = next_signal.get()(number, handler);
    if (number == SIGBUS) notify_action_change();
    return previous;
}

TFMEMPROF_EXPORT int sigprocmask(int how, const sigset_t* signals, sigset_t* previous) noexcept {
    clear_flag_if_blocking(how, signals);
    return next_sigprocmask.get()(how, signals, previous);
}

TFMEMPROF_EXPORT int pthread_sigmask(int how, const sigset_t* signals, sigset_t* previous) noexcept {
    clear_flag_if_blocking(how, signals);
    return next_pthread_sigmask.get()(how, signals, previous);
}
