#include "probe/recorder.h"

#include "system/process.h"

namespace tfmemprof {

void warn(std::string_view message) noexcept {
    os::write_to_stderr({"tfmemprof: warning: ", message, "\n"});
}

void note_capability_on(Capability capability) {
    note_capability_off(capability, {});
}

void note_capability_off(Capability capability, std::string_view reason) {
    Recorder::instance().with_lock([&](LockedState& locked) {
        store_capability(locked.interner, capability, reason);
        if (locked.writer) locked.writer->write_facts();
    });
}

Recorder* const Recorder::the_recorder = new Recorder();  // NOLINT(bugprone-throwing-static-initialization)

Recorder::Recorder() {
    locked_.interner.set_property("start_unix_micros", std::to_string(wall_start_.time_since_epoch().count()));
    locked_.interner.set_property(kRedactedProperty, "1");
    os::on_signal_mask_change([] { this_thread_state.takes_bus_errors = false; });
    const auto before = [] {
        instance().lock_.lock();
        instance().lanes_.lock();
    };
    const auto in_parent = [] {
        instance().lanes_.unlock();
        instance().lock_.unlock();
    };
    const auto in_child = [] {
        instance().lanes_.unlock();
        // The child shares the mapping, and would write over its parent's records.
        instance().locked_.writer.reset();
        instance().was_forked_ = true;
        instance().lock_.unlock();
    };
    os::on_fork(before, in_parent, in_child);
}

void Recorder::drain_lanes() noexcept {
    // A hook may have been on its way when the recording ended.
    const auto ignore = [](const LaneEvent&) {};
    if (!is_exact()) return lanes_.free(lanes_.for_each_waiting(ignore, ignore));
    try {
        drain(lanes_, clock_, locked_.ledger, locked_.writer.get());
    } catch (const std::exception& error) {
        fail(error.what());
    }
}

void Recorder::drain_unless_locked() noexcept {
    if (const std::unique_lock held(lock_, std::try_to_lock); held) drain_lanes();
}

double Recorder::unix_seconds(Micros time) const {
    return seconds(static_cast<Micros>(wall_start_.time_since_epoch().count()) + time);
}

void Recorder::start_exact() {
    Mode detached = Mode::kDetached;
    mode_.compare_exchange_strong(detached, Mode::kExact);
}

void Recorder::fall_back(std::string_view reason) {
    const bool is_first = record([&](LockedState& locked) {
        if (mode() == Mode::kSampled || mode() == Mode::kStopped) return false;
        mode_ = Mode::kSampled;
        locked.interner.set_property("sampled_because", reason);
        // We shall not see them freed, and the samples include them.
        std::vector<Ledger::Key> keys;
        locked.ledger.blocks().for_each([&](Ledger::Key key, const Block&) { keys.push_back(key); });
        for (const Ledger::Key key : keys) locked.ledger.release(key);
        for (const Totals& totals : std::vector(locked.ledger.totals())) {
            if (totals.untracked > 0) locked.ledger.apply(Untracked{.allocator = totals.allocator});
        }
        if (locked.writer) locked.writer->write_facts();
        return true;
    });
    if (!is_first) return;
    warn("cannot record this TensorFlow exactly (" + std::string(reason) +
         "); sampling instead, which can miss brief peaks and names no lines");
    if (fall_back_listener_ != nullptr) fall_back_listener_();
}

void Recorder::stop() {
    record([&](LockedState& locked) {
        mode_ = Mode::kStopped;
        if (locked.writer) locked.writer->finish();
        locked.writer.reset();
    });
}

void Recorder::fail(const char* reason) noexcept {
    if (mode_.exchange(Mode::kStopped) == Mode::kStopped) return;
    warn("recording failed and has stopped; the program goes on. The cause:");
    warn(reason);
    try {
        // Only a drain fails under the lock, and its batch is half written.
        if (lock_.is_mine()) {
            if (locked_.writer) locked_.writer->stop(std::make_error_code(std::errc::not_enough_memory));
            return;
        }
        with_lock([&](LockedState& locked) {
            locked.interner.set_property("failure", reason);
            if (locked.writer) locked.writer->flush();
        });
    } catch (const std::exception&) {
        warn("the capture could not be marked as incomplete");
    }
}

}  // namespace tfmemprof
