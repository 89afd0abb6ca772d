#include "sandbox/socket_policy.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace tfmemprof::sandbox {
namespace {

constexpr uint16_t kDnsPort = 53;

struct SocketAddress {
    sockaddr_storage storage{};
    uint32_t length = 0;
};

std::string replace_control_characters(std::string text) {
    std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == '\x7F'; }, '?');
    return text;
}

}  // namespace

// The thread that waits in a call, and the socket that is the call's first argument.
class SocketPolicy::Caller {
public:
    explicit Caller(const SocketCall& call)
        : directory("/proc/" + std::to_string(call.thread_id)),
          number(call.number),
          socket_link_(directory + "/fd/" + std::to_string(static_cast<int>(call.arguments[0]))),
          memory_(::open((directory + "/mem").c_str(), O_RDONLY | O_CLOEXEC)) {}
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller() {
        if (memory_ >= 0) ::close(memory_);
    }

    bool read_memory(uint64_t pointer, void* output, size_t size) const {
        return ::pread(memory_, output, size, static_cast<off_t>(pointer)) == static_cast<ssize_t>(size);
    }

    std::optional<SocketAddress> read_address(uint64_t pointer, uint32_t length) const {
        SocketAddress address{.length = std::min<uint32_t>(length, sizeof(sockaddr_storage))};
        return read_memory(pointer, &address.storage, address.length) ? std::optional(address) : std::nullopt;
    }

    uint64_t get_socket_inode() const {
        struct stat status{};
        return ::stat(socket_link_.c_str(), &status) == 0 ? status.st_ino : 0;
    }

    // None for another protocol, such as ICMP.
    std::optional<Transport> get_transport() const {
        std::array<char, 32> name{};
        ::getxattr(socket_link_.c_str(), "system.sockprotoname", name.data(), name.size() - 1);
        const std::string_view protocol = name.data();
        if (protocol.starts_with("TCP") || protocol.starts_with("MPTCP")) return Transport::kTcp;
        return protocol == "UDP" || protocol == "UDPv6" ? std::optional(Transport::kUdp) : std::nullopt;
    }

    // An abstract name begins with "@". A path is absolute, and without the symbolic links of the real file system.
    std::string resolve_unix_name(const SocketAddress& address) const {
        constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);
        std::string name(reinterpret_cast<const char*>(&address.storage) + kPathOffset,
                         std::max<size_t>(address.length, kPathOffset) - kPathOffset);
        if (name.empty() || name[0] == '\0') {
            std::ranges::replace(name, '\0', '@');
            return name;
        }
        name.resize(std::min(name.find('\0'), name.size()));
        constexpr std::string_view kSelf = "/proc/self";
        if (name.starts_with(kSelf)) name.replace(0, kSelf.size(), directory);
        // The links in /proc are read as text, since their targets may exist only in the job's view.
        std::error_code error;
        std::filesystem::path path = name[0] == '/' ? name : directory + "/cwd/" + name;
        std::filesystem::path prefix;
        for (const std::filesystem::path& component : path) {
            prefix /= component;
            if (!prefix.native().starts_with("/proc/")) continue;
            if (auto target = std::filesystem::read_symlink(prefix, error); !error) prefix = std::move(target);
        }
        path = std::filesystem::weakly_canonical(prefix, error);
        return error ? prefix : path;
    }

    const std::string directory;
    const int number;

private:
    std::string socket_link_;
    int memory_;
};

Decision SocketPolicy::decide(const SocketCall& call) {
    const Caller caller(call);
    const auto& arguments = call.arguments;
    switch (call.number) {
        case SYS_listen: own_inodes_.insert(caller.get_socket_inode()); return {};
        case SYS_bind: return check_bind(caller, arguments[1], static_cast<uint32_t>(arguments[2]));
        case SYS_connect: return check_destination(caller, arguments[1], static_cast<uint32_t>(arguments[2]));
        case SYS_sendto: return check_destination(caller, arguments[4], static_cast<uint32_t>(arguments[5]));
        case SYS_sendmsg: return check_messages(caller, arguments[1], 1);
        default: return check_messages(caller, arguments[1], static_cast<uint32_t>(arguments[2]));
    }
}

Decision SocketPolicy::check_bind(const Caller& caller, uint64_t pointer, uint32_t length) {
    const std::optional<SocketAddress> address = caller.read_address(pointer, length);
    if (!address) return {.error = EACCES};
    switch (address->storage.ss_family) {
        case AF_INET:
        case AF_INET6: own_inodes_.insert(caller.get_socket_inode()); return {};
        case AF_NETLINK: return {};
        case AF_UNIX: break;
        // A packet socket, for one, needs no destination once it is bound.
        default: return {.error = EAFNOSUPPORT};
    }
    // The call fails if the name is in use, and the socket of that name is then still another's.
    const std::string name = caller.resolve_unix_name(*address);
    const bool is_in_use = name.starts_with('/') ? ::access((caller.directory + "/root" + name).c_str(), F_OK) == 0
                                                 : is_abstract_name_bound(caller.directory, name);
    if (!is_in_use) own_unix_names_.insert(name);
    return {};
}

// An mmsghdr begins with a msghdr.
Decision SocketPolicy::check_messages(const Caller& caller, uint64_t pointer, uint32_t count) {
    for (uint32_t index = 0; index < std::min<uint32_t>(count, UIO_MAXIOV); ++index) {
        msghdr message{};
        if (!caller.read_memory(pointer + (index * sizeof(mmsghdr)), &message, sizeof message))
            return {.error = EACCES};
        Decision decision =
            check_destination(caller, reinterpret_cast<uint64_t>(message.msg_name), message.msg_namelen);
        if (decision.error != 0) return decision;
    }
    return {};
}

Decision SocketPolicy::check_destination(const Caller& caller, uint64_t pointer, uint32_t length) {
    if (pointer == 0 || length == 0) return {};  // The socket's peer was checked when it connected.
    const std::optional<SocketAddress> address = caller.read_address(pointer, length);
    if (!address) return {.error = EACCES};
    if (const std::optional<Endpoint> endpoint = parse_endpoint(reinterpret_cast<const sockaddr&>(address->storage))) {
        own_inodes_.insert(caller.get_socket_inode());
        return check_endpoint(caller, *endpoint);
    }
    const int family = address->storage.ss_family;
    // connect() with AF_UNSPEC disconnects.
    if (family == AF_NETLINK || (family == AF_UNSPEC && caller.number == SYS_connect)) return {};
    if (family != AF_UNIX) return {ENETUNREACH, "a connection of address family " + std::to_string(family)};
    const std::string name = caller.resolve_unix_name(*address);
    if (own_unix_names_.contains(name)) return {};
    const bool is_path = name.starts_with('/');
    if (is_path ? ::access(name.c_str(), F_OK) != 0 : !is_abstract_name_bound("/proc/self", name))
        return {.error = is_path ? ENOENT : ECONNREFUSED};
    return {ECONNREFUSED, "a connection to the Unix socket " + replace_control_characters(name)};
}

Decision SocketPolicy::check_endpoint(const Caller& caller, const Endpoint& endpoint) const {
    const std::string destination =
        endpoint.port == kDnsPort ? "a DNS lookup" : "a connection to " + format_endpoint(endpoint);
    const std::optional<Transport> transport = caller.get_transport();
    if (!transport || !is_local_host(endpoint.host)) return {ENETUNREACH, destination};
    const auto is_own = [&](uint64_t inode) { return own_inodes_.contains(inode); };
    const std::vector<uint64_t> receivers = find_receivers(caller.directory, *transport, endpoint);
    if (!receivers.empty() && std::ranges::all_of(receivers, is_own)) return {};
    // The job may have a network namespace of its own, so outside servers are looked up in ours. With none, it is
    // probably waiting for one of its processes to start.
    const bool has_outside_server = !std::ranges::all_of(find_receivers("/proc/self", *transport, endpoint), is_own);
    return {ECONNREFUSED, has_outside_server ? destination : ""};
}

}  // namespace tfmemprof::sandbox
