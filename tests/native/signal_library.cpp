// Changes SIGBUS through its own imports, as a native dependency of the program would.
#include <csignal>

extern "C" void reset_sigbus() {
    const struct sigaction default_action{};
    ::sigaction(SIGBUS, &default_action, nullptr);
}

extern "C" void block_sigbus() {
    sigset_t signals;
    sigfillset(&signals);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}
