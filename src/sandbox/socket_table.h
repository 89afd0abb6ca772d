// The kernel's tables of bound sockets, from /proc/PID/net.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tfmemprof::sandbox {

struct Endpoint {
    in6_addr host{};  // An IPv4 address is mapped, as ::ffff:a.b.c.d.
    uint16_t port = 0;
};

// None unless the family of `address` is AF_INET or AF_INET6.
std::optional<Endpoint> parse_endpoint(const sockaddr& address);
std::string format_endpoint(const Endpoint& endpoint);
bool is_local_host(const in6_addr& host);

enum class Transport : uint8_t { kTcp, kUdp };

// The inodes of the sockets that can receive what is sent to the local `endpoint`. `process_directory`, as
// "/proc/self", selects the network namespace.
std::vector<uint64_t> find_receivers(const std::string& process_directory, Transport transport,
                                     const Endpoint& endpoint);
// `name` is in the table's notation, with "@" for each null byte.
bool is_abstract_name_bound(const std::string& process_directory, const std::string& name);

}  // namespace tfmemprof::sandbox
