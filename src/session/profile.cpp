#include "session/profile.h"

#include <utility>

#include "session/process_reader.h"
#include "session/state.h"
#include "system/process.h"

namespace tfmemprof {

Profile::Profile(std::string device, bool keeps_tensor_events)
    : device_(std::move(device)), keeps_tensor_events_(keeps_tensor_events) {
    recorder_.record([&](LockedState& locked) {
        ledger_ = &locked.ledger;
        owner_ = session(locked).scopes.new_owner();
        window_ = std::make_unique<Window>(locked.ledger, Selection{.device = device_}, owner_);
        locked.ledger.add_observer(this);
    });
}

Profile::~Profile() {
    recorder_.with_lock([&](LockedState& locked) {
        locked.ledger.remove_observer(this);
        window_.reset();
    });
    if (nodes_) recorder_.count_node_watcher(-1);
}

void Profile::note(const Block& block, bool freed) {
    if (!keeps_tensor_events_) return;
    if (tensor_events_.size() == kMaxTensorEvents) tensor_events_.pop_front();
    tensor_events_.push_back({.serial = block.serial,
                              .site = block.site,
                              .freed = freed,
                              .requested = block.requested,
                              .time = ledger_->now()});
}

void Profile::on_allocate(const Block& block) {
    if (!window_->includes(block.allocator)) return;
    note(block, false);
    recent_peak_ = std::max(recent_peak_, window_->level());
    const Catalog& catalog = ledger_->catalog();
    if (nodes_) nodes_->add_block(catalog[catalog[block.site].origin], block.requested, window_->level());
}

void Profile::on_release(const Block& block) {
    if (window_->includes(block.allocator)) note(block, true);
}

void Profile::on_node_run(const NodeRun& run) {
    if (nodes_) nodes_->add_run(run, window_->level(), ledger_->now());
}

void Profile::watch_nodes() {
    recorder_.with_lock([&](LockedState&) {
        if (nodes_) return;
        nodes_.emplace();
        recorder_.count_node_watcher(1);
    });
}

Snapshot Profile::measure_process(bool fresh) {
    const auto now = std::chrono::steady_clock::now();
    if (fresh || now - resident_read_at_.load() > kResidentFreshFor) {
        // The program may be out of descriptors just now, which is no reason to fail it.
        resident_ = os::resident_bytes().value_or(0);
        resident_read_at_ = now;
    }
    return {.resident = resident_, .pool = device_.starts_with("/CPU") ? PoolSize{} : pool_size(device_)};
}

const Snapshot& Profile::add(Snapshot snapshot) {
    held_.reset();
    snapshot.time = ledger_->now();
    snapshot.tensors = window_->level();
    snapshot.blocks = window_->block_count();
    snapshot.peak_site = window_->peak_site();
    if (!first_snapshot_) first_snapshot_ = snapshot.time;
    snapshots_.add(std::move(snapshot));
    return snapshots_.kept().back();
}

Snapshot Profile::snapshot(const std::string& name, std::optional<float> fragmentation) {
    Snapshot snapshot = measure_process(true);
    snapshot.name = redact(name, Syntax::kText).substr(0, OpenScopes::kMaxNameBytes);
    snapshot.fragmentation = fragmentation;
    return recorder_.record([&](LockedState&) {
        snapshot.ordinal = snapshots_.next_ordinal(mix(0, snapshot.name));
        return add(std::move(snapshot));
    });
}

ScopeToken Profile::enter(std::string_view name, ScopeEdge mark) {
    Snapshot snapshot = measure_process(false);
    return recorder_.record([&](LockedState& locked) {
        snapshot.scope = session(locked).scopes.name(name);
        snapshot.mark = mark;
        snapshot.ordinal = snapshots_.next_ordinal(index_of(snapshot.scope));
        const Snapshot& added = add(std::move(snapshot));
        return ScopeToken{.scope = session(locked).scopes.open(added.scope, {}, owner_),
                          .ordinal = added.ordinal,
                          .name = added.scope};
    });
}

void Profile::leave(const ScopeToken& token, ScopeEdge mark) {
    Snapshot snapshot = measure_process(false);
    snapshot.scope = token.name;
    snapshot.mark = mark;
    snapshot.ordinal = token.ordinal;
    recorder_.record([&](LockedState& locked) {
        session(locked).scopes.close(token.scope);
        add(std::move(snapshot));
    });
}

void Profile::catch_up() const {
    if (!recorder_.with_lock([&](LockedState&) { return held_.has_value(); })) ProcessWatch::catch_up();
}

void Profile::hold() {
    ProfileState present = state();
    recorder_.with_lock([&](LockedState&) { held_ = std::move(present); });
}

std::pair<uint64_t, Bytes> Profile::level() const {
    return recorder_.with_lock([&](LockedState&) { return std::pair(window_->block_count(), window_->level()); });
}

std::optional<Bytes> Profile::read_host() const {
    // The fallback's level of the host is of the whole process already.
    if (!recorder_.is_exact() && device_.find("CPU") != std::string::npos) return 0;
    const std::optional<ProcessMemory> process = read_process();
    if (!process) return std::nullopt;
    return process->heap_and_mappings() +
           recorder_.with_lock([](const LockedState& locked) { return locked.ledger.resident().children; });
}

Bytes Profile::take_recent_peak() {
    return recorder_.with_lock(
        [&](LockedState&) { return std::max(std::exchange(recent_peak_, window_->level()), window_->level()); });
}

ProfileState Profile::state() const {
    return recorder_.record([&](LockedState& locked) {
        if (held_) return *held_;
        ProfileState state{.catalog = locked.ledger.catalog(),
                           .process = process_.view(),
                           .snapshots = snapshots_.kept(),
                           .dropped_snapshots = snapshots_.dropped(),
                           .tensor_events = {tensor_events_.begin(), tensor_events_.end()}};
        if (nodes_) state.nodes = nodes_->all();
        std::optional<TimeRange> range = window_->changes();
        if (first_snapshot_) {
            const TimeRange seen{.from = *first_snapshot_, .to = state.snapshots.back().time};
            const TimeRange changed = range.value_or(seen);
            range = {.from = std::min(seen.from, changed.from), .to = std::max(seen.to, changed.to)};
        }
        if (range) state.usage = window_->usage(*range);
        return state;
    });
}

}  // namespace tfmemprof
