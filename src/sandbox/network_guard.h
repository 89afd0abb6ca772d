// Keeps a dry run from every server outside its own process tree, by seccomp user notification.
#pragma once

#include <memory>
#include <string>

namespace tfmemprof::sandbox {

// The seccomp program that the job installs. Empty on a system that has none.
std::string build_network_filter();

// Answers the filter's notifications on a thread of its own. Once it is destroyed, the filtered calls fail.
class NetworkGuard {
public:
    // `channel` is a Unix socket on which each job sends its notification descriptor. The caller keeps it open, and
    // ends the thread by shutting it down.
    explicit NetworkGuard(int channel);
    NetworkGuard(const NetworkGuard&) = delete;
    NetworkGuard& operator=(const NetworkGuard&) = delete;
    ~NetworkGuard();

    // Waits for the thread. Returns whether an access to an outside server was blocked.
    bool join();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace tfmemprof::sandbox
