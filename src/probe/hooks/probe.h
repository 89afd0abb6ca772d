// The state that the hooks share.
#pragma once

#include <atomic>

#include "probe/abi/kernel_abi.h"
#include "probe/abi/shape_hash.h"
#include "probe/hooks/allocator_registry.h"
#include "probe/hooks/patches.h"
#include "probe/hooks/refusals.h"
#include "probe/hooks/sites.h"
#include "probe/thread_state.h"

namespace tfmemprof {

// What the hooks know of TensorFlow. Made once and never destroyed.
struct Probe {
    // The layouts are checked against this many of the program's first tensors.
    static constexpr int kChecks = 16;

    explicit Probe(bool late) : allocators(allocator_abi, late) {}

    Annotation annotation(ThreadState& thread) const {
        if (thread.annotation == 0) [[unlikely]]
            thread.annotation = annotation_abi.address();
        return annotation_abi.read(thread.annotation);
    }

    Library library;
    AllocatorAbi allocator_abi{library};
    AnnotationAbi annotation_abi{library};
    KernelAbi kernel_abi{library};
    AllocatorRegistry allocators;
    Patches patches;
    Sites sites = Recorder::instance().with_lock([](LockedState& locked) { return Sites(locked); });
    RecentSites recent_sites;
    ShapeHasher shape_hasher;
    Refusals refusals{allocator_abi};
    std::atomic<int> checks_left = kChecks;
    std::atomic<int> checks_failed = 0;
};

// Null unless the hooks are in place.
Probe* attached_probe();

}  // namespace tfmemprof
