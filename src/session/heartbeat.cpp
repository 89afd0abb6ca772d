#include "session/heartbeat.h"

#include "capture/folding.h"
#include "probe/attachment.h"
#include "probe/recorder.h"
#include "session/holders/searcher.h"
#include "session/process_reader.h"
#include "session/state.h"
#include "system/process.h"

namespace tfmemprof {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 10ms;
constexpr auto kLongestSilence = 1s;
constexpr Bytes kNoticeableChange = kMiB / 16;

std::atomic<void (*)()> compiled_listener = nullptr;

void fold_if_wanted() {
    Recorder& recorder = Recorder::instance();
    const auto plan = recorder.with_catalog(
        [](LockedState& locked) { return locked.writer ? locked.writer->wanted_fold() : std::nullopt; });
    if (!plan) return;
    recorder.with_lock([](LockedState& locked) {
        if (locked.writer) locked.writer->flush();
    });
    try {
        File folded = fold(*plan);
        recorder.with_lock([&](LockedState& locked) {
            locked.writer ? locked.writer->move_to(std::move(folded), *plan) : folded.discard();
        });
    } catch (const std::runtime_error& error) {
        recorder.with_lock([&](LockedState& locked) {
            if (locked.writer) locked.writer->give_up_folding(error.what());
        });
    }
}

bool differs(const ProcessMemory& a, const ProcessMemory& b) {
    const auto apart = [](Bytes x, Bytes y) { return std::max(x, y) - std::min(x, y) >= kNoticeableChange; };
    return apart(a.bytes, b.bytes) || apart(a.peak, b.peak) || apart(a.heap, b.heap) || apart(a.arenas, b.arenas) ||
           apart(a.private_mappings, b.private_mappings) || apart(a.shared_mappings, b.shared_mappings) ||
           apart(a.children, b.children) || a.child_count != b.child_count || a.threads != b.threads;
}

}  // namespace

template <class Work>
void Heartbeat::PeriodicTask::run_if_due(bool is_stirred, const Work& work) {
    const Clock::time_point now = Clock::now();
    if (now < (is_stirred ? due_ : due_when_calm_)) return;
    const auto before = os::thread_cpu_time();
    work();
    const Clock::duration taken = os::thread_cpu_time() - before;
    // One slow run may be the machine's doing, and must not leave a second unwatched.
    const Clock::duration cost = std::min(taken, 4 * std::exchange(last_taken_, taken));
    const Clock::duration by_age = std::min<Clock::duration>((now - start_) / 500, kLongestSilence);
    const auto rest_per_cost = std::clamp<int64_t>((now - start_) / 100ms, 100, 400);
    due_ = now + std::max({shortest_, by_age, rest_per_cost * cost}) - kTick / 2;
    due_when_calm_ = std::max(due_, now + std::min<Clock::duration>(4000 * cost, 3 * kLongestSilence));
}

std::shared_ptr<Heartbeat> Heartbeat::share() {
    static std::weak_ptr<Heartbeat> current;
    static int process = 0;
    std::shared_ptr<Heartbeat> shared = current.lock();
    // A forked child has the object, but not its thread.
    if (std::exchange(process, os::process_id()) != os::process_id() || !shared)
        current = shared = std::make_shared<Heartbeat>();
    shared->shared_at_ = Clock::now();
    return shared;
}

void Heartbeat::on_compiled(void (*listener)()) {
    compiled_listener = listener;
}

Heartbeat::Heartbeat() : busy_before_(os::process_cpu_time()) {
    work_ = Recorder::instance().with_lock([](LockedState& locked) { return locked.ledger.resident().work; });
    children_.read();
    note_process(true);
    ticker_ = std::make_unique<Ticker>(kTick, [this, start = ticked_at_] {
        Recorder::instance().guard([&] { tick(); });
        // Waking up is most of what a calm job costs, and the longer it has run, the less one moment matters.
        return is_stirred() ? 1 : std::clamp(static_cast<int>((ticked_at_ - start) / 4s), 8, 30);
    });
}

Heartbeat::~Heartbeat() {
    ticker_.reset();
    Recorder::instance().guard([&] {
        children_.read();
        note_process(true);
    });
}

// Only when it has changed, or to show that the job lives.
void Heartbeat::note_process(bool always) {
    std::optional<ProcessMemory> resident = read_process(always);
    if (!resident) return;
    // The first and the last reading are taken while our thread does not run.
    if (!always && resident->threads > 1) --resident->threads;
    if (!always) own_pools_.note_reading(*resident);
    allocated_stir_.note(resident->heap + resident->arenas + resident->private_mappings, Clock::now());
    resident->child_count = children_.count();
    resident->children = children_.bytes();
    if (!always && !differs(*resident, noted_) && Clock::now() - noted_at_ < kLongestSilence) return;
    resident->work = work_;
    noted_ = *resident;
    noted_at_ = Clock::now();
    Recorder::instance().record([&](LockedState& locked) { locked.ledger.apply(noted_); });
}

// A program that waits while its children grow is at work too, or its history would stand still.
void Heartbeat::read_children() {
    const Bytes before = children_.bytes();
    children_.read();
    const Micros idle = std::exchange(idle_since_listing_, 0);
    if (children_.bytes() >= before + kNoticeableChange) work_ += idle;
}

// A profiler that has just started may be about to end, so it is given close readings too.
bool Heartbeat::is_stirred() const {
    return resident_stir_.is_stirred(ticked_at_) || allocated_stir_.is_stirred(ticked_at_) ||
           ticked_at_ < shared_at_.load() + 2s;
}

void Heartbeat::tick() {
    Recorder& recorder = Recorder::instance();
    if (recorder.mode() == Mode::kStopped) return;
    // Busy time is the others' CPU time, but no more than has passed: many threads do not make more work.
    const auto busy = os::process_cpu_time() - os::thread_cpu_time();
    const Clock::time_point now = Clock::now();
    const Clock::duration passed = now - std::exchange(ticked_at_, now);
    const auto work = std::clamp<Clock::duration>(busy - std::exchange(busy_before_, busy), 0s, passed);
    if (recorder.is_searching()) return;
    work_ += static_cast<Micros>(work / 1us);
    idle_since_listing_ += static_cast<Micros>((passed - work) / 1us);

    const Bytes level = os::resident_bytes().value_or(0) + children_.bytes();
    resident_stir_.note(level, now);
    const bool is_stirred = this->is_stirred();
    listing_children_.run_if_due(is_stirred, [&] { read_children(); });
    if (children_.count() > 0) measuring_children_.run_if_due(is_stirred, [&] { children_.measure_sharing(); });
    reading_.run_if_due(is_stirred, [&] { note_process(false); });
    tending_.run_if_due(is_stirred, [] {
        tend_heap_sampler();
        update_signal_patches();
    });
    looking_.run_if_due(is_stirred, [&] {
        const SearchNeed need =
            recorder.record([](LockedState& locked) { return session(locked).suspects.look(locked.ledger); });
        search_holders_if_due(need);
    });
    flushing_.run_if_due(is_stirred, [&] {
        const bool has_compiled = recorder.with_lock([](LockedState& locked) {
            if (locked.writer) locked.writer->flush();
            return std::exchange(locked.has_new_compiled_buffer, false);
        });
        if (const auto listener = compiled_listener.load(); has_compiled && listener != nullptr) listener();
    });
    // It takes no rest, since the capture would fill up meanwhile, and end.
    fold_if_wanted();
}

}  // namespace tfmemprof
