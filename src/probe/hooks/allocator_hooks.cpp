#include "probe/hooks/allocator_hooks.h"

#include <utility>

#include "probe/abi/elementwise.h"
#include "probe/recorder.h"

namespace tfmemprof {
namespace {

// Overloads with fewer arguments ignore the registers that hold the rest, so one type serves all.
template <class Method>
struct Target {
    Method* original = nullptr;
    Probe* probe = nullptr;
    AllocatorFamily family{};
    bool has_attributes = false;
};
using AllocateTarget = Target<void*(void*, size_t, size_t, const void*)>;
using FreeTarget = Target<void(void*, void*, size_t, size_t)>;
using StatsTarget = Target<ReturnedStats(void*)>;

// Holds the layouts against one of the program's first allocations. Returns why they fail, if they do.
[[gnu::cold, gnu::noinline]] const char* doubt_about(const AllocateTarget& target, void* allocator, void* block,
                                                     Bytes requested) {
    Probe& probe = *target.probe;

    if (target.family == AllocatorFamily::kPool && probe.allocator_abi.requested_size(allocator, block) != requested) {
        return "an allocator disagrees about a block's size";
    }
    const Annotation note = probe.annotation(this_thread_state);
    const auto expected = tensor_bytes(note.dtype, note.shape());
    // One odd kernel proves nothing; a wrong layout gets most of them wrong.
    if (expected && *expected != requested && ++probe.checks_failed > Probe::kChecks / 2) {
        return "its allocation notes do not match the sizes allocated";
    }
    if (!note.op.empty()) --probe.checks_left;
    return nullptr;
}

[[gnu::cold, gnu::noinline]] void learn_names(KernelAbi& abi, Kernel kernel, const Annotation& note) {
    if (!abi.learn_names(kernel, note))
        note_capability_off(Capability::kGraphLines, "the names of this TensorFlow's kernels cannot be read");
}

// XLA's autotuner runs each candidate on inputs that are workspaces. All that it makes meanwhile is part of the trial.
[[gnu::cold, gnu::noinline]] bool is_in_trial(ThreadState& thread) {
    const bool is_live = Recorder::instance().with_lock([&](LockedState& locked) {
        const Block* block = locked.ledger.find(thread.workspace_key);
        return block != nullptr && block->serial == thread.workspace_serial;
    });
    if (!is_live) thread.workspace_serial = 0;
    const KernelRun* run = thread.running_kernel();
    return is_live && (run == nullptr || run->is_compiled);
}

[[gnu::cold, gnu::noinline]] void note_workspace(ThreadState& thread, Ledger::Key key) {
    Recorder::instance().with_lock([&](LockedState& locked) {
        const Block* block = locked.ledger.find(key);
        thread.workspace_key = key;
        thread.workspace_serial = block == nullptr ? 0 : block->serial;
    });
}

// A GPU's generated kernels leave no note, so we write one.
[[gnu::noinline]] void describe_result(Probe& probe, Kernel kernel, Request& request) {
    static const auto* const shape_of_result = new std::function<std::string()>([&probe] {
        std::string shape = probe.kernel_abi.broadcast_shape(this_thread_state.kernel->kernel);
        return disowned(std::move(shape));
    });
    if (!probe.kernel_abi.learn_inputs(kernel)) return;
    request.note.purpose = Purpose::kOutput;
    request.note.dtype = elementwise_dtype(kernel);
    request.note.shape_callback = shape_of_result;
    request.shape_hash = probe.kernel_abi.hash_input_shapes(kernel);
}

// Scratch that a kernel takes straight from the allocator has no note, or that of an enclosing op.
void add_kernel(Probe& probe, KernelRun& run, Request& request) {
    KernelAbi& abi = probe.kernel_abi;
    run.took_scratch = run.took_scratch || request.note.purpose != Purpose::kOutput;
    if (!abi.knows_names()) [[unlikely]]
        learn_names(abi, run.kernel, request.note);
    if (!abi.knows_names()) return;
    request.kernel_abi = &abi;
    request.kernel = &run;
    if (request.note.describes_tensor()) return;
    request.note.op = abi.name(run.kernel);
    request.note.step = abi.step(run.kernel);
    if (abi.kind(run.kernel) == KernelAbi::Kind::kElementwise) describe_result(probe, run.kernel, request);
}

[[gnu::noinline]] uint64_t stack_hash_with_modules() {
    return Recorder::instance().with_catalog([](LockedState& locked) { return locked.places.stack_hash(); });
}

// None where the site depends on more than can be read without the lock.
std::optional<RecentSites::Key> site_key_of(const Request& request, const ThreadState& thread) {
    const LockedState& state = Recorder::instance().unlocked();
    const std::optional<uint64_t> caller = state.calls.caller_key(request.note.step);
    if (!caller || request.is_new_handle(thread) || request.is_workspace) [[unlikely]]
        return std::nullopt;
    if (*caller % 2 == 1) return RecentSites::of_node(request, *caller);
    if (*caller != 0) return RecentSites::of_op(request, *caller);
    const uint64_t stack = state.places.has_modules() ? stack_hash_with_modules() : python::stack_hash();
    return RecentSites::of_op(request, mix(Places::key_of(stack, thread), state.places.generation()));
}

[[gnu::cold, gnu::noinline]] void record_under_lock(Probe& probe, const AllocatorInstance& allocator, Word block,
                                                    const Request& request, std::optional<RecentSites::Key> key) {
    Recorder& recorder = Recorder::instance();
    recorder.record([&](LockedState& locked) {
        if (!recorder.is_exact()) return;
        const SiteId site = probe.sites.find(request, this_thread_state);
        const bool is_pooled = request.granted_by_pool != 0;
        locked.ledger.allocate(allocator.key_of(block), {.site = site,
                                                         .allocator = allocator.id,
                                                         .requested = request.requested,
                                                         .granted = request.granted(),
                                                         .address = block,
                                                         .is_handle = request.note.dtype == kResourceDtype,
                                                         .is_pooled = is_pooled});
        // A lane leaves these to the site, and a catch-all site stands for any.
        const Site& stored = locked.ledger.catalog()[site];
        if (key && stored.requested == request.requested && stored.pooled == is_pooled)
            probe.recent_sites.remember(*key, site);
    });
}

void record_block(Probe& probe, const AllocatorInstance& allocator, Word block, const Request& request,
                  ThreadState& thread) {
    using enum LaneEvent::Kind;
    const std::optional<RecentSites::Key> key = site_key_of(request, thread);
    const LaneEvent event{.key = allocator.key_of(block),
                          .detail = request.granted(),
                          .site = key ? probe.recent_sites.find(*key) : SiteId{},
                          .kind = request.note.dtype == kResourceDtype ? kAllocateHandle : kAllocate};
    if (!is_set(event.site) || !Recorder::instance().try_add(thread, event)) [[unlikely]]
        record_under_lock(probe, allocator, block, request, key);
}

[[gnu::cold, gnu::noinline]] void record_refusal(Probe& probe, const AllocatorInstance& allocator,
                                                 const Request& request, const ThreadState& thread) {
    const SiteId site = Recorder::instance().record([&](LockedState&) { return probe.sites.find(request, thread); });
    if (!request.is_workspace) return probe.refusals.record(allocator, site, request.requested);
    KernelRun* run = thread.running_kernel();
    if (run != nullptr) run->lacked_workspace = true;
    probe.refusals.postpone(run == nullptr || run->is_compiled ? 0 : run->kernel.context, allocator, site,
                            request.requested);
}

[[gnu::cold, gnu::noinline]] bool check_notes(const Probe& probe) {
    if (probe.annotation_abi.is_readable()) return true;
    Recorder::instance().fall_back("its allocation notes cannot be read");
    return false;
}

// The allocator is asked last, as it answers only once a pool that is growing has done so.
[[gnu::cold, gnu::noinline]] bool has_unrecorded_block(const Probe& probe, const AllocatorInstance& allocator) {
    const Bytes recorded =
        Recorder::instance().with_lock([&](LockedState& locked) { return locked.ledger.totals(allocator.id).bytes; });
    return probe.allocator_abi.stats(allocator.object).value_or(AllocatorStats{}).in_use > recorded;
}

// Or else a free could be recorded before an allocation that the allocator saw first, and the peak would lack its
// block.
Turnstile::Turn take_turn(const Probe& probe, const AllocatorInstance* allocator, Turnstile::Work work) {
    const auto has_allocated = [&] { return allocator != nullptr && has_unrecorded_block(probe, *allocator); };
    return {allocator == nullptr ? nullptr : allocator->turnstile, work, has_allocated};
}

void* allocate_and_measure(const AllocateTarget& target, ThreadState& thread, void* self, size_t alignment,
                           size_t bytes, const void* attributes) {
    void* block = target.original(self, alignment, bytes, attributes);
    if (target.family == AllocatorFamily::kPool && block != nullptr && thread.granted_by_pool == 0) {
        thread.granted_by_pool = target.probe->allocator_abi.allocated_size(self, block);
    }
    return block;
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void* on_allocate(const AllocateTarget& target, void* self, size_t alignment,
                                                            size_t bytes, const void* attributes) {
    Recorder& recorder = Recorder::instance();
    // cuda_malloc_async fills its pool beforehand with a block of no alignment, and does not count that itself.
    const bool is_preallocation = alignment == 0 && target.family == AllocatorFamily::kSized;
    if (!recorder.is_exact() || bytes == 0 || is_preallocation) [[unlikely]]
        return target.original(self, alignment, bytes, attributes);
    ThreadState& thread = this_thread_state;
    const AllocatorCall call(thread);
    if (!call.is_outermost()) return allocate_and_measure(target, thread, self, alignment, bytes, attributes);

    Probe& probe = *target.probe;
    const bool is_checking = probe.checks_left.load(std::memory_order_relaxed) > 0;
    const AllocatorInstance* allocator = nullptr;
    recorder.guard([&] {
        if (!is_checking || check_notes(probe)) allocator = &probe.allocators.get(self, target.family);
    });
    if (allocator == nullptr) [[unlikely]]
        return target.original(self, alignment, bytes, attributes);
    const Annotation note = probe.annotation(thread);
    probe.recent_sites.expect(note.op, bytes);

    thread.granted_by_pool = 0;
    const Turnstile::Turn turn = take_turn(probe, allocator, Turnstile::Work::kAllocating);
    void* block = allocate_and_measure(target, thread, self, alignment, bytes, attributes);
    turn.go_on_to(Turnstile::Work::kOther);
    Request request{.note = note,
                    .allocator = allocator->id,
                    .requested = bytes,
                    .granted_by_pool = thread.granted_by_pool,
                    .is_workspace = !AllocatorAbi::must_succeed(target.has_attributes ? attributes : nullptr)};
    if (request.note.dtype == kVariantDtype) thread.last_variant = word_of(block);
    recorder.guard([&] {
        if (is_checking && block != nullptr) {
            if (const char* doubt = doubt_about(target, self, block, bytes)) return recorder.fall_back(doubt);
        }
        if (thread.workspace_serial != 0 && is_in_trial(thread)) [[unlikely]]
            request.is_workspace = true;
        if (KernelRun* run = thread.running_kernel()) add_kernel(probe, *run, request);
        if (request.shape_hash == 0) request.shape_hash = probe.shape_hasher.hash_shape(request.note);
        if (block == nullptr) [[unlikely]] {
            record_refusal(probe, *allocator, request, thread);
        } else {
            record_block(probe, *allocator, word_of(block), request, thread);
        }
        if (request.is_workspace && thread.workspace_serial == 0) [[unlikely]]
            note_workspace(thread, allocator->key_of(word_of(block)));
    });
    return block;
}

[[gnu::cold, gnu::noinline]] void record_untracked_free(const AllocatorInstance& allocator, Bytes size) {
    Recorder::instance().record([&](LockedState& locked) {
        const Bytes before = locked.ledger.totals(allocator.id).untracked;
        locked.ledger.apply(
            Untracked{.allocator = allocator.id, .bytes = before - std::min(before, size), .freed_block = true});
    });
}

[[gnu::noinline]] void release_under_lock(const AllocatorInstance& allocator, Ledger::Key key, ThreadState& thread) {
    const bool is_known = Recorder::instance().record([&](LockedState& locked) { return locked.ledger.release(key); });
    if (!is_known && allocator.had_untracked) thread.freeing_untracked = &allocator;
}

// Recorded before the real call: after it, another thread may already have been given the address.
[[gnu::hot, gnu::flatten, gnu::noinline]] void on_free(const FreeTarget& target, void* self, void* block,
                                                       size_t alignment, size_t bytes) {
    Recorder& recorder = Recorder::instance();
    if (!recorder.is_exact() || block == nullptr) [[unlikely]]
        return target.original(self, block, alignment, bytes);
    ThreadState& thread = this_thread_state;
    const AllocatorCall call(thread);
    const AllocatorInstance* allocator = nullptr;
    if (call.is_outermost()) recorder.guard([&] { allocator = &target.probe->allocators.get(self, target.family); });
    const Turnstile::Turn turn = take_turn(*target.probe, allocator, Turnstile::Work::kOther);
    recorder.guard([&] {
        if (allocator != nullptr) {
            const LaneEvent event{.key = allocator->key_of(word_of(block)), .kind = LaneEvent::Kind::kRelease};
            thread.freeing_untracked = nullptr;
            if (allocator->had_untracked || recorder.are_frees_watched() || !recorder.try_add(thread, event))
                [[unlikely]]
                release_under_lock(*allocator, event.key, thread);
        }
        if (thread.freeing_untracked != nullptr && counts_every_block(target.family)) {
            const Bytes size = target.probe->allocator_abi.allocated_size(self, block);
            record_untracked_free(*std::exchange(thread.freeing_untracked, nullptr), size);
        }
    });
    target.original(self, block, alignment, bytes);
}

// Lets us meet an allocator that is idle: `get_memory_info` comes through here.
ReturnedStats on_stats(const StatsTarget& target, void* self) {
    Recorder& recorder = Recorder::instance();
    ThreadState& thread = this_thread_state;
    const AllocatorCall call(thread);
    if (target.family == AllocatorFamily::kPool) thread.pool_asked_for_stats = self;
    if (recorder.is_exact() && call.is_outermost()) {
        recorder.guard([&] { target.probe->allocators.get(self, target.family); });
    }
    return target.original(self);
}

}  // namespace

void add_allocator_hooks(Probe& probe) {
    const AllocatorSlots& slots = probe.allocator_abi.slots();
    for (const auto& [vtable, family] : probe.allocator_abi.classes()) {
        for (const auto& [slot, has_attributes] : slots.allocate) {
            if (probe.allocator_abi.only_forwards(vtable, slot)) continue;
            probe.patches.add<on_allocate>(
                vtable[slot], AllocateTarget{.probe = &probe, .family = family, .has_attributes = has_attributes});
        }
        for (const size_t slot : slots.free) {
            if (probe.allocator_abi.only_forwards(vtable, slot)) continue;
            probe.patches.add<on_free>(vtable[slot], FreeTarget{.probe = &probe, .family = family});
        }
        probe.patches.add<on_stats>(vtable[slots.stats], StatsTarget{.probe = &probe, .family = family});
    }
}

}  // namespace tfmemprof
