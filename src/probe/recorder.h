// The process's one ledger behind its lock, and the lanes through which hooks reach it without that lock.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string_view>

#include "capture/drain.h"
#include "ledger/capabilities.h"
#include "probe/calls.h"
#include "probe/python/places.h"
#include "probe/thread_state.h"
#include "system/bus_errors.h"
#include "system/spin_lock.h"

namespace tfmemprof {

enum class Mode : uint8_t { kDetached, kExact, kSampled, kStopped };

// All that the lock guards.
struct LockedState {
    Ledger ledger;
    Interner interner{ledger.catalog()};
    Places places{interner};
    Calls calls{interner};
    std::unique_ptr<Writer> writer;
    // The call whose compiled code is running. Its worker threads show nothing else to go by.
    Caller compiled_call;
    // XLA has asked for a large block of a new size, so its list of modules is worth reading.
    bool has_new_compiled_buffer = false;
    // The sizes of the program's live mappings.
    Bytes private_mappings = 0;
    Bytes shared_mappings = 0;

    // Counts one more at the user's line that this thread is on.
    void count(ObservationKind kind, std::string_view subject, std::string_view detail = {}) {
        const PlaceId place = places.current(this_thread_state);
        ledger.apply(Observation{.kind = kind,
                                 .line = ledger.catalog().user_line(place),
                                 .subject = interner.text(subject),
                                 .detail = interner.text(detail),
                                 .count = 1,
                                 .place = place});
    }

    void note_doubt(Doubt doubt, const Origin& origin) {
        ledger.apply(Observation{.kind = ObservationKind::kDoubt,
                                 .detail = interner.text(kDoubtNames.at(static_cast<size_t>(doubt))),
                                 .count = 1,
                                 .origin = interner.intern(origin)});
    }

    void note_state(ObservationKind kind, PlaceId place, uint64_t count, std::string_view detail = {}) {
        ledger.apply(Observation{.kind = kind,
                                 .line = ledger.catalog().user_line(place),
                                 .detail = interner.text(detail),
                                 .count = count,
                                 .place = place});
    }
};

class Recorder {
public:
    // Never destroyed: TensorFlow frees tensors until the very end of the process.
    static Recorder& instance() { return *the_recorder; }

    Mode mode() const { return mode_.load(std::memory_order_relaxed); }
    bool is_exact() const { return mode() == Mode::kExact; }

    bool are_nodes_watched() const { return node_watchers_.load(std::memory_order_relaxed) > 0; }
    void count_node_watcher(int change) { node_watchers_ += change; }

    double unix_seconds(Micros time) const;
    bool is_locked_by_this_thread() const { return lock_.is_mine(); }
    // While we search for holders, the added memory and the busy time are ours and not the program's.
    bool is_searching() const { return searching_.load(std::memory_order_relaxed); }
    void set_searching(bool searching) { searching_ = searching; }
    // Then a lock of TensorFlow's may be held by a thread that is gone.
    bool was_forked() const { return was_forked_; }

    // While there is one, the ledger hears of each free before the block is gone.
    bool are_frees_watched() const { return free_watchers_.load(std::memory_order_relaxed) > 0; }
    void count_free_watcher(int change) { free_watchers_ += change; }

    // False if the event has to be recorded under the lock. That drains the lanes, so the next one will find room.
    bool try_add(ThreadState& thread, const LaneEvent& event) {
        if (!thread.takes_bus_errors) return false;
        os::detect_overwrite();
        if (!lanes_.try_add(thread.lane, event)) return false;
        if (lanes_.is_filling(thread.lane)) [[unlikely]]
            drain_unless_locked();
        return true;
    }
    Lanes& lanes() { return lanes_; }
    // Only for the members that say that they need no lock.
    const LockedState& unlocked() const { return locked_; }

    // For work that neither looks at tensors nor writes to the capture, and so lets the lanes fill.
    template <class Work>
    auto with_catalog(const Work& work) {
        const std::scoped_lock held(lock_);
        return work(locked_);
    }

    // For work that is no event, and so needs no time.
    template <class Work>
    auto with_lock(const Work& work) {
        bool& takes_bus_errors = this_thread_state.takes_bus_errors;
        const std::scoped_lock held(lock_);
        const os::BusErrorsUnblocked for_the_capture(takes_bus_errors);
        os::detect_overwrite();
        if (!lanes_.is_empty()) drain_lanes();
        return work(locked_);
    }

    template <class Work>
    auto record(const Work& work) {
        return with_lock([&](LockedState& locked) {
            locked.ledger.advance(clock_.now());
            return work(locked);
        });
    }

    // Any library may call malloc with any signal mask, and the loader does so while it makes a thread's state.
    // So nothing is known of the thread here.
    template <class Work>
    auto record_within_malloc(const Work& work) {
        const std::scoped_lock held(lock_);
        const os::BusErrorsUnblocked for_the_capture;
        os::detect_overwrite();
        if (!lanes_.is_empty()) drain_lanes();
        locked_.ledger.advance(clock_.now());
        return work(locked_);
    }

    // Runs our part of a hook, from which no exception may escape.
    template <class Work>
    void guard(const Work& work) noexcept {
        try {
            work();
        } catch (const std::exception& error) {
            fail(error.what());
        }
    }

    void start_exact();
    // Warns once, and calls the listener so that someone starts to take samples.
    [[gnu::cold, gnu::noinline]] void fall_back(std::string_view reason);
    void on_fall_back(void (*listener)()) { fall_back_listener_ = listener; }
    // Ends the recording before the interpreter takes its frames and tensors apart.
    void stop();

private:
    Recorder();
    // With or without the lock.
    [[gnu::cold, gnu::noinline]] void fail(const char* reason) noexcept;

    [[gnu::noinline]] void drain_unless_locked() noexcept;
    [[gnu::noinline]] void drain_lanes() noexcept;

    static Recorder* const the_recorder;

    Lanes lanes_;
    // Lock order: the GIL, then an allocator's turnstile, then its own locks, then this one, then a lane's. So while it
    // is held, never run Python or call an allocator: oneDNN keeps its lock for 10 s when it is out of memory, and the
    // thread that could free something would be waiting here.
    alignas(64) SpinLock lock_;
    LockedState locked_;
    alignas(64) Clock clock_;

    // On a cache line of their own, as every hook reads them without the lock.
    alignas(64) std::atomic<Mode> mode_ = Mode::kDetached;
    std::atomic<int> node_watchers_ = 0;
    std::atomic<int> free_watchers_ = 0;
    std::atomic<bool> searching_ = false;
    bool was_forked_ = false;

    std::chrono::sys_time<std::chrono::microseconds> wall_start_ =
        std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
    void (*fall_back_listener_)() = nullptr;
};

// Stores whether something is being recorded. Never call it under the recorder's lock.
void note_capability_on(Capability capability);
void note_capability_off(Capability capability, std::string_view reason);

// One line on standard error, past Python's buffers.
void warn(std::string_view message) noexcept;

}  // namespace tfmemprof
