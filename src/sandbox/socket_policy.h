// Decides which socket calls of a dry run go on: those whose destination is a socket of the job's own.
//
// The job can change an address after it was read, so this stops accidents and not malicious code.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_set>

#include "sandbox/socket_table.h"

namespace tfmemprof::sandbox {

struct SocketCall {
    int thread_id = 0;
    int number = 0;  // Of the system call.
    std::array<uint64_t, 6> arguments{};
};

struct Decision {
    int error = 0;                    // The call's errno, or 0 to let it run.
    std::string blocked_destination;  // Empty unless the call would have left the job.
};

class SocketPolicy {
public:
    Decision decide(const SocketCall& call);

private:
    class Caller;

    Decision check_bind(const Caller& caller, uint64_t pointer, uint32_t length);
    Decision check_messages(const Caller& caller, uint64_t pointer, uint32_t count);
    Decision check_destination(const Caller& caller, uint64_t pointer, uint32_t length);
    Decision check_endpoint(const Caller& caller, const Endpoint& endpoint) const;

    // The IP sockets that the job has bound, also implicitly by listening or sending.
    std::unordered_set<uint64_t> own_inodes_;
    // The real paths and abstract names of the Unix sockets that it has bound.
    std::unordered_set<std::string> own_unix_names_;
};

}  // namespace tfmemprof::sandbox
