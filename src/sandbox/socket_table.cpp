#include "sandbox/socket_table.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>

#include <array>
#include <charconv>
#include <fstream>
#include <memory>
#include <sstream>

namespace tfmemprof::sandbox {
namespace {

in6_addr map_ipv4(uint32_t address) {
    in6_addr host{};
    host.s6_addr32[2] = htonl(0xFFFF);
    host.s6_addr32[3] = address;
    return host;
}

bool is_wildcard(const in6_addr& host) {
    return IN6_IS_ADDR_UNSPECIFIED(&host) || (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr32[3] == 0);
}

// `text` is as "0100007F:1F90": one or four words of the address, and the port.
Endpoint parse_table_address(const std::string& text) {
    constexpr size_t kWordDigits = 8;
    const size_t colon = text.find(':');
    Endpoint endpoint;
    for (size_t index = 0; index < 4 && (index + 1) * kWordDigits <= colon; ++index) {
        const char* word = text.data() + (index * kWordDigits);
        std::from_chars(word, word + kWordDigits, endpoint.host.s6_addr32[index], 16);
    }
    if (colon == kWordDigits) endpoint.host = map_ipv4(endpoint.host.s6_addr32[0]);
    std::from_chars(text.data() + colon + 1, text.data() + text.size(), endpoint.port, 16);
    return endpoint;
}

}  // namespace

std::optional<Endpoint> parse_endpoint(const sockaddr& address) {
    if (address.sa_family == AF_INET) {
        const auto& ipv4 = reinterpret_cast<const sockaddr_in&>(address);
        return Endpoint{map_ipv4(ipv4.sin_addr.s_addr), ntohs(ipv4.sin_port)};
    }
    if (address.sa_family != AF_INET6) return std::nullopt;
    const auto& ipv6 = reinterpret_cast<const sockaddr_in6&>(address);
    return Endpoint{ipv6.sin6_addr, ntohs(ipv6.sin6_port)};
}

std::string format_endpoint(const Endpoint& endpoint) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    const std::string port = ":" + std::to_string(endpoint.port);
    if (IN6_IS_ADDR_V4MAPPED(&endpoint.host))
        return ::inet_ntop(AF_INET, &endpoint.host.s6_addr32[3], text.data(), text.size()) + port;
    return std::string("[") + ::inet_ntop(AF_INET6, &endpoint.host, text.data(), text.size()) + "]" + port;
}

bool is_local_host(const in6_addr& host) {
    const bool is_ipv4_loopback = IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET;
    if (is_ipv4_loopback || IN6_IS_ADDR_LOOPBACK(&host) || is_wildcard(host)) return true;
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) return false;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> interfaces(first, ::freeifaddrs);
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        const auto endpoint = entry->ifa_addr == nullptr ? std::nullopt : parse_endpoint(*entry->ifa_addr);
        if (endpoint && IN6_ARE_ADDR_EQUAL(&endpoint->host, &host)) return true;
    }
    return false;
}

std::vector<uint64_t> find_receivers(const std::string& process_directory, Transport transport,
                                     const Endpoint& endpoint) {
    std::vector<uint64_t> inodes;
    for (const char* suffix : {"", "6"}) {
        std::ifstream table(process_directory + (transport == Transport::kTcp ? "/net/tcp" : "/net/udp") + suffix);
        std::string line;
        std::getline(table, line);  // The header.
        while (std::getline(table, line)) {
            std::string address;
            std::string unused;
            int state = 0;
            uint64_t inode = 0;
            std::istringstream(line) >> unused >> address >> unused >> std::hex >> state >> std::dec >> unused >>
                unused >> unused >> unused >> unused >> inode;
            // Listeners come first, and a server may have thousands of connections.
            if (transport == Transport::kTcp && state != TCP_LISTEN) break;
            const Endpoint bound = parse_table_address(address);
            if (bound.port == endpoint.port && (is_wildcard(bound.host) || is_wildcard(endpoint.host) ||
                                                IN6_ARE_ADDR_EQUAL(&bound.host, &endpoint.host)))
                inodes.push_back(inode);
        }
    }
    return inodes;
}

bool is_abstract_name_bound(const std::string& process_directory, const std::string& name) {
    std::ifstream table(process_directory + "/net/unix");
    for (std::string line; std::getline(table, line);) {
        if (line.ends_with(" " + name)) return true;
    }
    return false;
}

}  // namespace tfmemprof::sandbox
