// Finds an allocation's site with one lookup, once its like has been seen.
#pragma once

#include <array>
#include <string>
#include <utility>

#include "ledger/prefetch.h"
#include "probe/abi/kernel_abi.h"
#include "probe/recorder.h"
#include "probe/thread_state.h"

namespace tfmemprof {

struct Request {
    Annotation note;
    AllocatorId allocator{};
    Bytes requested = 0;
    Bytes granted_by_pool = 0;          // 0 if it came from no pool.
    const KernelRun* kernel = nullptr;  // Null unless it can be read.
    const KernelAbi* kernel_abi = nullptr;
    uint64_t shape_hash = 0;
    bool is_workspace = false;

    Bytes granted() const { return std::max(requested, granted_by_pool); }

    bool is_new_handle(const ThreadState& thread) const {
        return note.dtype == kResourceDtype && is_set(thread.variable.dtype);
    }

    uint64_t traits() const {
        const uint64_t bits = (index_of(allocator) << 32U) | (static_cast<uint64_t>(note.dtype) << 8U) |
                              (static_cast<uint64_t>(note.purpose) << 2U) | (is_workspace ? 2U : 0U) |
                              (granted_by_pool != 0 ? 1U : 0U);
        return mix(mix(shape_hash, requested), bits);
    }
};

// The sites of recent allocations, for any thread and with no lock.
class RecentSites {
public:
    struct Key {
        size_t slot = 0;
        uint64_t hash = 0;
    };

    // In a long graph the entry has left the cache since the last step, and this fetches it while the real allocator
    // works.
    void expect(std::string_view node, Bytes size) const { prefetch(&sets_[slot_of(node, size)]); }

    // The address of the node's name stands for the name, which saves reading it.
    static Key of_node(const Request& request, uint64_t caller_key) {
        return {.slot = slot_of(request.note.op, request.requested),
                .hash = mix(mix(request.traits(), word_of(request.note.op.data())), caller_key)};
    }

    static Key of_op(const Request& request, uint64_t place_key) {
        const uint64_t hash = mix(mix(request.traits(), request.note.op), place_key);
        return {.slot = hash % kSlots, .hash = hash};
    }

    SiteId find(Key key) const {
        for (const std::atomic<uint64_t>& way : sets_[key.slot]) {
            const uint64_t entry = way.load(std::memory_order_acquire);
            if ((entry ^ key.hash) <= kSiteMask) return static_cast<SiteId>(entry & kSiteMask);
        }
        return {};
    }

    // Under the recorder's lock, and only once the capture has the site, since the lanes may then refer to it.
    void remember(Key key, SiteId site) {
        if (index_of(site) > kSiteMask || find(key) == site) return;
        uint64_t entry = (key.hash & ~kSiteMask) | index_of(site);
        for (std::atomic<uint64_t>& way : sets_[key.slot]) entry = way.exchange(entry, std::memory_order_release);
    }

private:
    static constexpr size_t kSlots = 4096;
    // An entry is one word: the site, under the rest of the hash.
    static constexpr uint64_t kSiteMask = (uint64_t{1} << 20U) - 1;

    static size_t slot_of(std::string_view node, Bytes size) { return mix(size << 48U, word_of(node.data())) % kSlots; }

    // The newest first. Two sites that took turns in one entry would go under the lock in every step.
    alignas(64) std::array<std::array<std::atomic<uint64_t>, 8>, kSlots> sets_{};
};

// Under the recorder's lock.
class Sites {
public:
    explicit Sites(LockedState& locked) : locked_(locked) {}

    SiteId find(const Request& request, const ThreadState& thread);
    Origin origin_of(const Request& request, Caller caller);

private:
    SiteId find_by_name(const Request& request, Caller caller);
    // For the handle of the variable that this thread is making.
    SiteId find_handle(const Request& request, const ThreadState& thread);
    SiteId add(uint64_t key, const Request& request, const Origin& origin);

    LockedState& locked_;
    FlatMap<uint64_t, SiteId> sites_;
};

}  // namespace tfmemprof
