#include "system/bus_errors.h"

#ifdef __linux__

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <optional>
#include <utility>

#include "system/files.h"
#include "system/redirected_calls.h"
#include "system/signal_hooks.h"

namespace tfmemprof::os {
namespace {

using SignalAction = struct sigaction;

struct GuardedPages {
    std::atomic<bool> is_taken;
    std::atomic<bool> has_faulted;
    std::array<std::atomic<char*>, BusErrorGuard::kSpans> starts;
    std::atomic<size_t> size;
    std::atomic<char*> first_page;  // Of the file while `is_watching`. The slot keeps the address range for good.
    std::atomic<bool> is_watching;
    WatchedWord word;
};

// What the program has asked for, and believes to be installed.
struct DisplacedAction {
    std::atomic<bool> is_set;
    SignalAction action;
};

constexpr size_t kMostDisplaced = 32;
constexpr size_t kWatchedBytes = 4096;

constinit std::array<GuardedPages, 16> guarded_pages{};
constinit std::array<DisplacedAction, kMostDisplaced> displaced_actions{};
constinit std::atomic<size_t> displaced_count = 0;
constinit std::atomic<bool> is_guarding = false;
constinit std::atomic<pthread_t> unblocked_thread{};
constinit std::atomic<void (*)()> mask_listener = nullptr;
constinit std::atomic<SignalHooks*> preloaded_hooks = nullptr;
// Not a thread_local, whose first use on a thread may call malloc.
constinit std::optional<pthread_key_t> unblocked_flag_key;

void set_bus_action(const SignalAction* action, SignalAction* previous) {
    const SignalHooks* hooks = preloaded_hooks;
    (hooks != nullptr ? hooks->call_sigaction : ::sigaction)(SIGBUS, action, previous);
}

bool replace_with_anonymous_memory(char* start, size_t size) {
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    return start == nullptr || ::mmap(start, size, PROT_READ | PROT_WRITE, kFlags, -1, 0) != MAP_FAILED;
}

// While a capture is compacted, two guards exist, and either may be the one that remains.
bool stop_watching(GuardedPages& pages) {
    pages.is_watching = false;
    auto* const other = std::ranges::find_if(guarded_pages, [](const auto& each) { return each.is_watching.load(); });
    const WatchedWord* own = &pages.word;
    active_watched_word.compare_exchange_strong(own, other == guarded_pages.end() ? nullptr : &other->word);
    return replace_with_anonymous_memory(pages.first_page, kWatchedBytes);
}

// Other threads pass `detect_overwrite` once the watch has stopped, so the spans are replaced first.
bool detach_from_file(GuardedPages& pages) {
    pages.has_faulted = true;
    const bool are_spans_replaced = std::ranges::all_of(
        pages.starts, [&](char* start) { return replace_with_anonymous_memory(start, pages.size); });
    return stop_watching(pages) && are_spans_replaced;
}

bool absorb_fault(const void* address) {
    const auto holds_address = [&](const char* start, size_t size) {
        return start != nullptr && reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start) < size;
    };
    for (GuardedPages& pages : guarded_pages) {
        if (holds_address(pages.first_page, kWatchedBytes) ||
            std::ranges::any_of(pages.starts, [&](const char* start) { return holds_address(start, pages.size); }))
            return detach_from_file(pages);
    }
    return false;
}

bool has_handler(const SignalAction& action) {
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void install_behind_ours(const SignalAction& action, SignalAction* before);

void die_of_bus_error() {
    const SignalAction by_default{};
    set_bus_action(&by_default, nullptr);
    ::raise(SIGBUS);
}

// The program has it blocked, and must find it pending.
void put_back(const siginfo_t& info, ucontext_t& context) {
    sigaddset(&context.uc_sigmask, SIGBUS);
    ::pthread_sigmask(SIG_SETMASK, &context.uc_sigmask, nullptr);
    info.si_code == SI_TKILL ? ::raise(SIGBUS) : ::kill(::getpid(), SIGBUS);
}

// Does with a signal that is not ours what the kernel would have done.
void pass_on(const SignalAction& action, bool is_fault, siginfo_t* info, void* context) {
    if (!has_handler(action)) {
        if (is_fault || action.sa_handler == SIG_DFL) die_of_bus_error();
        return;
    }
    if ((action.sa_flags & SA_RESETHAND) != 0) install_behind_ours({}, nullptr);
    (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(SIGBUS, info, context) : action.sa_handler(SIGBUS);
}

void on_bus_error(const SignalAction& displaced, siginfo_t* info, void* context) {
    const int error = errno;
    // A handler that chains to ours may have nothing to tell.
    const bool is_fault = info != nullptr && info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
    if (!is_fault && info != nullptr && unblocked_thread == ::pthread_self()) {
        put_back(*info, *static_cast<ucontext_t*>(context));
    } else if (!is_fault || !absorb_fault(info->si_addr)) {
        pass_on(displaced, is_fault, info, context);
    }
    errno = error;
}

// A handler of its own stands in for each displaced action. So native code that saves ours, and later calls it or puts
// it back, gets the action of that time and never its own again.
template <size_t kAt>
void stand_in(int, siginfo_t* info, void* context) {
    on_bus_error(displaced_actions[kAt].action, info, context);
}

constexpr auto kStandIns = []<size_t... kAt>(std::index_sequence<kAt...>) {
    return std::array{&stand_in<kAt>...};
}(std::make_index_sequence<kMostDisplaced>());

// kMostDisplaced if it is not one of ours.
size_t stand_in_of(const SignalAction& action) {
    return static_cast<size_t>(std::ranges::find(kStandIns, action.sa_sigaction) - kStandIns.begin());
}

// kMostDisplaced or more if there is no room. Takes no lock, as signal handlers call it.
size_t remember(const SignalAction& action) {
    for (size_t at = 0; at < kMostDisplaced; ++at) {
        const DisplacedAction& known = displaced_actions[at];
        if (known.is_set && known.action.sa_handler == action.sa_handler && known.action.sa_flags == action.sa_flags)
            return at;
    }
    const size_t at = displaced_count++;
    if (at < kMostDisplaced) {
        displaced_actions[at].action = action;
        displaced_actions[at].is_set = true;
    }
    return at;
}

void install_behind_ours(const SignalAction& action, SignalAction* before) {
    SignalAction ours = action;
    if (const size_t at = stand_in_of(action) < kMostDisplaced ? kMostDisplaced : remember(action);
        at < kMostDisplaced) {
        const unsigned flags = has_handler(action) ? action.sa_flags & ~SA_RESETHAND : SA_RESTART | SA_ONSTACK;
        ours.sa_sigaction = kStandIns[at];
        ours.sa_flags = static_cast<int>(flags | SA_SIGINFO);
    }
    set_bus_action(&ours, before);
}

int interpreters_sigaction(int number, const SignalAction* action, SignalAction* before) {
    if (number != SIGBUS) return ::sigaction(number, action, before);
    SignalAction installed{};
    action != nullptr ? install_behind_ours(*action, &installed) : void(::sigaction(SIGBUS, nullptr, &installed));
    const size_t at = stand_in_of(installed);
    if (before != nullptr) *before = at < kMostDisplaced ? displaced_actions[at].action : installed;
    return 0;
}

int interpreters_sigmask(int how, const sigset_t* signals, sigset_t* before) {
    mask_listener.load()();
    return ::pthread_sigmask(how, signals, before);
}

void change_mask(int how) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGBUS);
    ::pthread_sigmask(how, &only, nullptr);
}

}  // namespace

BusErrorGuard::BusErrorGuard(size_t span_size) {
    while (guarded_pages[slot_].is_taken.exchange(true)) {
        if (++slot_ == guarded_pages.size()) throw_errno(ENOMEM);
    }
    guarded_pages[slot_].has_faulted = false;
    guarded_pages[slot_].size = span_size;
    if (!is_guarding.exchange(true)) {
        redirect_interpreter_calls("sigaction", reinterpret_cast<void*>(&interpreters_sigaction));
        if (SignalHooks* hooks = preloaded_hooks) hooks->on_action_change = renew_bus_error_handler;
    }
    renew_bus_error_handler();
}

BusErrorGuard::~BusErrorGuard() {
    stop_watching(guarded_pages[slot_]);
    for (size_t span = 0; span < kSpans; ++span) cover(span, nullptr);
    guarded_pages[slot_].is_taken = false;
}

void BusErrorGuard::cover(size_t span, char* start) const {
    guarded_pages[slot_].starts[span] = start;
}

void BusErrorGuard::watch_word(int file, size_t offset, uint64_t expected) const {
    GuardedPages& pages = guarded_pages[slot_];
    const int flags = MAP_SHARED | (pages.first_page != nullptr ? MAP_FIXED : 0);
    void* page = ::mmap(pages.first_page, kWatchedBytes, PROT_READ, flags, file, 0);
    if (page == MAP_FAILED) throw_errno();
    pages.first_page = static_cast<char*>(page);
    pages.word.address = reinterpret_cast<const uint64_t*>(pages.first_page + offset);
    pages.word.expected = expected;
    pages.is_watching = true;
    active_watched_word = &pages.word;
}

void handle_overwrite(const WatchedWord& word) {
    for (GuardedPages& pages : guarded_pages) {
        if (&pages.word == &word && pages.is_watching && word.has_changed()) detach_from_file(pages);
    }
}

bool BusErrorGuard::has_faulted() const {
    return guarded_pages[slot_].has_faulted;
}

void renew_bus_error_handler() {
    if (!is_guarding) return;
    SignalAction seen{};
    ::sigaction(SIGBUS, nullptr, &seen);
    if (stand_in_of(seen) < kMostDisplaced) return;
    SignalAction replaced{};
    install_behind_ours(seen, &replaced);
    // Another thread came in between, and its word is the later one.
    if (replaced.sa_handler != seen.sa_handler) install_behind_ours(replaced, nullptr);
}

BusErrorsUnblocked::Mask BusErrorsUnblocked::unblock() {
    sigset_t mask;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    if (sigismember(&mask, SIGBUS) != 1) return Mask::kUnblocked;
    if (!is_guarding) return Mask::kLeftBlocked;
    unblocked_thread = ::pthread_self();
    change_mask(SIG_UNBLOCK);
    return Mask::kLifted;
}

void BusErrorsUnblocked::watch_native_mask_changes(bool& is_known_unblocked) {
    if (const SignalHooks* hooks = preloaded_hooks) {
        hooks->register_unblocked_flag(&is_known_unblocked);
    } else if (unblocked_flag_key) {
        ::pthread_setspecific(*unblocked_flag_key, &is_known_unblocked);
    }
}

void clear_unblocked_flag() {
    if (!unblocked_flag_key) return;
    if (auto* flag = static_cast<bool*>(::pthread_getspecific(*unblocked_flag_key))) *flag = false;
}

void BusErrorsUnblocked::block() {
    change_mask(SIG_BLOCK);
    unblocked_thread = pthread_t{};
}

void on_signal_mask_change(void (*listener)()) {
    mask_listener = listener;
    if (pthread_key_t key{}; ::pthread_key_create(&key, nullptr) == 0) unblocked_flag_key = key;
    preloaded_hooks = static_cast<SignalHooks*>(::dlsym(RTLD_DEFAULT, SignalHooks::kSymbol));
    redirect_interpreter_calls("pthread_sigmask", reinterpret_cast<void*>(&interpreters_sigmask));
}

}  // namespace tfmemprof::os

#else

namespace tfmemprof::os {

BusErrorGuard::BusErrorGuard(size_t) {}
BusErrorGuard::~BusErrorGuard() = default;
void BusErrorGuard::cover(size_t, char*) const {}
void BusErrorGuard::watch_word(int, size_t, uint64_t) const {}
void handle_overwrite(const WatchedWord&) {}
bool BusErrorGuard::has_faulted() const {
    return false;
}
void renew_bus_error_handler() {}
BusErrorsUnblocked::Mask BusErrorsUnblocked::unblock() {
    return Mask::kUnblocked;
}
void BusErrorsUnblocked::block() {}
void BusErrorsUnblocked::watch_native_mask_changes(bool&) {}
void on_signal_mask_change(void (*)()) {}

}  // namespace tfmemprof::os

#endif
