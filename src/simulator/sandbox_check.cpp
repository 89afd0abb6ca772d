// Ends any program that loads this library with a dry run's environment but outside its sandbox, as a task that a
// daemon has started. launch/confinement/entrance.py sets the marker.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

[[gnu::constructor]] void exit_if_outside_sandbox() {
    constexpr int kCannotStart = 126;
    const char* marker = std::getenv("TFMEMPROF_DRY_RUN");
    rlimit limit{};
    ::getrlimit(RLIMIT_LOCKS, &limit);
    if (marker == nullptr || limit.rlim_max == std::strtoull(marker, nullptr, 10)) return;
    std::fputs(
        "tfmemprof: error: this process has a simulated GPU but is outside the dry run's sandbox, so it exits. "
        "Put `tfmemprof run` inside the launcher that started it, or pass --allow-writes\n",
        stderr);
    ::_exit(kCannotStart);
}

}  // namespace
