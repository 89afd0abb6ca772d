#include "sandbox/network_guard.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

#include "sandbox/socket_policy.h"

namespace tfmemprof::sandbox {
namespace {

#ifdef __x86_64__
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif

// The kernel's interface, which the headers of manylinux_2_28 lack in part.
constexpr uint32_t kContinueFlag = 1;
constexpr uint32_t kIoUringSetup = 425;
constexpr uint32_t kFirstX32Call = 0x40000000;

constexpr size_t kMaxReportedDestinations = 5;

// Returns -1 once `channel` has been shut down.
int receive_descriptor(int channel) {
    char byte = 0;
    iovec data{.iov_base = &byte, .iov_len = 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    int descriptor = -1;
    if (::recvmsg(channel, &message, MSG_CMSG_CLOEXEC) > 0 && CMSG_FIRSTHDR(&message) != nullptr)
        std::memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof descriptor);
    return descriptor;
}

}  // namespace

std::string build_network_filter() {
    constexpr uint32_t kUnavailable = SECCOMP_RET_ERRNO | ENOSYS;
    std::vector<sock_filter> program;
    const auto load = [&](size_t offset) {
        program.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(offset)));
    };
    // Returns `action` if the result of the comparison is `expected`.
    const auto return_if = [&](uint16_t comparison, uint32_t value, bool expected, uint32_t action) {
        program.push_back(BPF_JUMP(BPF_JMP | comparison | BPF_K, value, !expected, expected));
        program.push_back(BPF_STMT(BPF_RET | BPF_K, action));
    };
    load(offsetof(seccomp_data, arch));
    return_if(BPF_JEQ, kArchitecture, false, kUnavailable);
    load(offsetof(seccomp_data, nr));
    return_if(BPF_JGE, kFirstX32Call, true, kUnavailable);
    // Its operations, connect among them, pass no filter.
    return_if(BPF_JEQ, kIoUringSetup, true, kUnavailable);
    for (const uint32_t number : {SYS_bind, SYS_listen, SYS_connect, SYS_sendmsg, SYS_sendmmsg})
        return_if(BPF_JEQ, number, true, SECCOMP_RET_USER_NOTIF);
    return_if(BPF_JEQ, SYS_sendto, false, SECCOMP_RET_ALLOW);
    // send() is sendto() with an address length of 0.
    load(offsetof(seccomp_data, args) + (5 * sizeof(uint64_t)));
    return_if(BPF_JEQ, 0, false, SECCOMP_RET_USER_NOTIF);
    program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

struct NetworkGuard::State {
    void serve(int channel) {
        std::vector<pollfd> descriptors{{.fd = channel, .events = POLLIN}};
        while (::poll(descriptors.data(), descriptors.size(), -1) >= 0 || errno == EINTR) {
            std::erase_if(descriptors, [&](const pollfd& entry) {
                if (entry.fd == channel || entry.revents == 0) return false;
                if ((entry.revents & POLLIN) != 0) return answer_notification(entry.fd), false;
                return ::close(entry.fd), true;
            });
            if (descriptors[0].revents == 0) continue;
            const int listener = receive_descriptor(channel);
            if (listener < 0) break;
            descriptors.push_back({.fd = listener, .events = POLLIN});
        }
        std::for_each(descriptors.begin() + 1, descriptors.end(), [](const pollfd& entry) { ::close(entry.fd); });
    }

    void answer_notification(int listener) {
        seccomp_notif request{};
        if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return;  // The caller was interrupted.
        SocketCall call{.thread_id = static_cast<int>(request.pid), .number = request.data.nr};
        std::ranges::copy(request.data.args, call.arguments.begin());
        const Decision decision = policy.decide(call);
        report_destination(decision.blocked_destination);
        seccomp_notif_resp response{
            .id = request.id, .error = -decision.error, .flags = decision.error == 0 ? kContinueFlag : 0};
        if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0 || errno != EINVAL) return;
        // Before Linux 5.5 a call cannot be continued. The launcher's probe then fails, instead of waiting.
        response = {.id = request.id, .error = -ENOSYS};
        ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    }

    // At once, since the job may retry for a long time.
    void report_destination(const std::string& destination) {
        if (destination.empty() || blocked.size() >= kMaxReportedDestinations ||
            std::ranges::count(blocked, destination) > 0)
            return;
        blocked.push_back(destination);
        ::dprintf(STDERR_FILENO, "tfmemprof: the dry run blocked %s; pass --allow-network to permit it\n",
                  destination.c_str());
    }

    SocketPolicy policy;
    std::vector<std::string> blocked;
    std::thread thread;
};

NetworkGuard::NetworkGuard(int channel) : state_(std::make_unique<State>()) {
    // The thread inherits this mask, so that it takes none of the launcher's signals.
    sigset_t all_signals;
    sigset_t previous;
    ::sigfillset(&all_signals);
    ::pthread_sigmask(SIG_SETMASK, &all_signals, &previous);
    state_->thread = std::thread([state = state_.get(), channel] { state->serve(channel); });
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

NetworkGuard::~NetworkGuard() {
    join();
}

bool NetworkGuard::join() {
    if (state_->thread.joinable()) state_->thread.join();
    return !state_->blocked.empty();
}

}  // namespace tfmemprof::sandbox
