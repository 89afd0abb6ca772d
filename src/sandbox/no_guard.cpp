// For systems without seccomp.
#include "sandbox/network_guard.h"

namespace tfmemprof::sandbox {

struct NetworkGuard::State {};

std::string build_network_filter() {  // NOLINT(modernize-use-string-view)
    return {};
}

NetworkGuard::NetworkGuard(int) {}
NetworkGuard::~NetworkGuard() = default;

bool NetworkGuard::join() {
    return false;
}

}  // namespace tfmemprof::sandbox
