// Sockets that have a path, as those of `multiprocessing` do.
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "redirect/calls.h"
#include "redirect/view.h"

using namespace tfmemprof::redirect;

namespace {

template <class Call>
int at_own_address(const sockaddr* address, socklen_t size, bool is_made, const Call& call) {
    constexpr size_t kStart = offsetof(sockaddr_un, sun_path);
    if (address == nullptr || size <= kStart || address->sa_family != AF_UNIX) return call(address, size);
    const Path given(std::string_view(reinterpret_cast<const char*>(address) + kStart, size - kStart));
    Place place(given.c_str(), !is_made);
    if (!place.is_in_view()) return call(address, size);
    if (is_made ? !place.own_new_entry() : !place) return -1;
    sockaddr_un own{.sun_family = AF_UNIX};
    Path path(place.path());
    int folder = -1;
    if (path.view().size() >= sizeof own.sun_path) {
        const std::string_view parent = parent_of(place.path());
        folder = kernel(SYS_open, Path(parent).c_str(), O_PATH | O_CLOEXEC);
        path.assign("/proc/", ::getpid(), "/fd/", folder, after(place.path(), parent.size()));
    }
    // A listener hands its address to others, so its folder stays open.
    const Descriptor closed_afterwards(is_made ? -1 : folder);
    if (path.view().size() >= sizeof own.sun_path) return fail(ENAMETOOLONG);
    std::memcpy(own.sun_path, path.c_str(), path.view().size());
    return call(reinterpret_cast<const sockaddr*>(&own), socklen_t{sizeof own});
}

}  // namespace

TFMEMPROF_HOOK(int, bind, int socket, const sockaddr* address, socklen_t size) {
    return at_own_address(address, size, true, [&](auto... own) { return TFMEMPROF_NEXT(bind)(socket, own...); });
}

TFMEMPROF_HOOK(int, connect, int socket, const sockaddr* address, socklen_t size) {
    return at_own_address(address, size, false, [&](auto... own) { return TFMEMPROF_NEXT(connect)(socket, own...); });
}

TFMEMPROF_HOOK(ssize_t, sendto, int socket, const void* data, size_t length, int flags, const sockaddr* address,
               socklen_t size) {
    return at_own_address(address, size, false, [&](auto... own) {
        return static_cast<int>(TFMEMPROF_NEXT(sendto)(socket, data, length, flags, own...));
    });
}

TFMEMPROF_HOOK(ssize_t, sendmsg, int socket, const msghdr* message, int flags) {
    const auto send = [&](const sockaddr* address, socklen_t size) {
        msghdr redirected = *message;
        redirected.msg_name = const_cast<sockaddr*>(address);
        redirected.msg_namelen = size;
        return static_cast<int>(TFMEMPROF_NEXT(sendmsg)(socket, &redirected, flags));
    };
    return at_own_address(static_cast<const sockaddr*>(message->msg_name), message->msg_namelen, false, send);
}
