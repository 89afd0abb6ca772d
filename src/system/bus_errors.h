// A store to a mapped file raises SIGBUS once the file is cut short or the disk is full. This keeps ours from killing
// the program, and leaves every other SIGBUS to it. Only Linux maps captures, so elsewhere nothing is done.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tfmemprof::os {

// At the first fault in a span that it covers, they all become plain memory and the store goes through. So the file
// stays as it was before that store.
class BusErrorGuard {
public:
    static constexpr size_t kSpans = 4;

    // Throws std::system_error if there are too many guards.
    explicit BusErrorGuard(size_t span_size);
    BusErrorGuard(const BusErrorGuard&) = delete;
    BusErrorGuard& operator=(const BusErrorGuard&) = delete;
    ~BusErrorGuard();

    // `start` may be null.
    void cover(size_t span, char* start) const;
    // From now on `detect_overwrite` counts it as a fault if the file's word at `offset`, an aligned one within its
    // first page, differs from `expected`. Throws std::system_error if that page cannot be mapped.
    void watch_word(int file, size_t offset, uint64_t expected) const;
    bool has_faulted() const;

private:
    [[maybe_unused]] size_t slot_ = 0;
};

// Its page is never unmapped, so any thread may read it at any time.
struct WatchedWord {
    std::atomic<const uint64_t*> address;
    std::atomic<uint64_t> expected;

    bool has_changed() const {
        return __atomic_load_n(address.load(std::memory_order_relaxed), __ATOMIC_RELAXED) !=
               expected.load(std::memory_order_relaxed);
    }
};

inline constinit std::atomic<const WatchedWord*> active_watched_word = nullptr;

[[gnu::cold, gnu::noinline]] void handle_overwrite(const WatchedWord& word);

// A file that another writer has refilled raises no SIGBUS, and our stores would corrupt its new contents. Call this
// before storing to a guarded span, with SIGBUS unblocked.
inline void detect_overwrite() {
    const WatchedWord* word = active_watched_word.load(std::memory_order_acquire);
    if (word != nullptr && word->has_changed()) [[unlikely]]
        handle_overwrite(*word);
}

// Handlers that Python installs go behind ours at once. This does the same for one that native code has installed.
// The preloaded library calls it at once; without that library, it has to be called periodically.
void renew_bus_error_handler();

// The kernel kills a thread that faults while it blocks SIGBUS, whatever the handler. So while this lasts, such a
// thread takes the signal. Only one thread at a time may have one.
class BusErrorsUnblocked {
public:
    BusErrorsUnblocked() : was_blocked_(unblock() == Mask::kLifted) {}
    // Makes no system call for a thread that was seen not to block it. The flag must be thread-local.
    explicit BusErrorsUnblocked(bool& is_known_unblocked) {
        if (is_known_unblocked) [[likely]]
            return;
        watch_native_mask_changes(is_known_unblocked);
        const Mask mask = unblock();
        is_known_unblocked = mask == Mask::kUnblocked;
        was_blocked_ = mask == Mask::kLifted;
    }
    BusErrorsUnblocked(const BusErrorsUnblocked&) = delete;
    BusErrorsUnblocked& operator=(const BusErrorsUnblocked&) = delete;
    ~BusErrorsUnblocked() {
        if (was_blocked_) [[unlikely]]
            block();
    }

private:
    // It is left blocked as long as nothing is guarded.
    enum class Mask : char { kUnblocked, kLifted, kLeftBlocked };

    [[gnu::cold, gnu::noinline]] static Mask unblock();
    [[gnu::cold, gnu::noinline]] static void block();
    [[gnu::cold, gnu::noinline]] static void watch_native_mask_changes(bool& is_known_unblocked);

    bool was_blocked_ = false;
};

// The listener is called on each thread whose signal mask Python changes. Call this before any guard exists: it also
// connects to the preloaded library, if there is one.
void on_signal_mask_change(void (*listener)());

}  // namespace tfmemprof::os
