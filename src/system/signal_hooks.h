// What the preloaded library offers to bus_errors.cpp, which thereby learns of native code's changes to SIGBUS at once.
#pragma once

#include <atomic>
#include <csignal>

namespace tfmemprof::os {

struct SignalHooks {
    static constexpr const char* kSymbol = "tfmemprof_signal_hooks";

    // sigaction without the notification.
    int (*call_sigaction)(int number, const struct sigaction* action, struct sigaction* previous) noexcept;
    // `*flag` is cleared whenever the calling thread blocks SIGBUS. It must live as long as the thread.
    void (*register_unblocked_flag)(bool* flag) noexcept;
    // Called after the action for SIGBUS was set, possibly within a signal handler.
    std::atomic<void (*)()> on_action_change;
};

// For the arguments of sigprocmask or pthread_sigmask.
inline bool blocks_sigbus(int how, const sigset_t* signals) {
    return signals != nullptr && how != SIG_UNBLOCK && sigismember(signals, SIGBUS) == 1;
}

// Without the preloaded library, call this before the calling thread blocks SIGBUS. Safe in a signal handler.
void clear_unblocked_flag();

}  // namespace tfmemprof::os
