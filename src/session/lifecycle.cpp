#include "session/lifecycle.h"

#include <memory>

#include "probe/attachment.h"
#include "probe/recorder.h"
#include "session/heartbeat.h"
#include "session/holders/searcher.h"
#include "system/memory_limit.h"
#include "system/process.h"

namespace tfmemprof {
namespace {

// Never destroyed, so that no thread is joined while the process ends.
auto& heartbeat = *new std::shared_ptr<Heartbeat>();  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

void start_capture(const std::string& path, uint64_t max_bytes) {
    Writer::Options options{.max_bytes = max_bytes,
                            .warn = [](const std::string& message) { warn(message); },
                            .lanes = &Recorder::instance().lanes()};
    const os::MemoryLimit limit = os::read_memory_limit();
    Recorder::instance().record([&](LockedState& locked) {
        locked.interner.set_property("memory_limit", std::to_string(limit.bytes));
        locked.interner.set_property("memory_limit_of", limit.is_cgroups ? "cgroup" : "machine");
        locked.writer = std::make_unique<Writer>(locked.ledger, File::open_to_write(path), std::move(options));
    });
    start_signal_patches();
}

void start_heartbeat() {
    heartbeat = Heartbeat::share();
}

void stop_recording() {
    stop_holder_searches();
    heartbeat.reset();
    Recorder& recorder = Recorder::instance();
    if (const auto kernel = os::kernel_figures()) {
        recorder.record([&](LockedState& locked) {
            ProcessMemory last = locked.ledger.resident();
            last.bytes = last.bytes == 0 ? kernel->resident : last.bytes;
            last.peak = kernel->peak;
            locked.ledger.apply(last);
        });
    }
    recorder.stop();
}

void record_sample(const std::string& allocator, const std::string& device, uint64_t bytes) {
    Recorder::instance().record([&](LockedState& locked) {
        const Allocator wanted{.name = locked.interner.text(allocator), .device = locked.interner.text(device)};
        AllocatorId id{};
        locked.ledger.catalog().table<Allocator>().for_each([&](AllocatorId candidate, const Allocator& known) {
            if (known.name == wanted.name && known.device == wanted.device) id = candidate;
        });
        if (!is_set(id)) id = locked.ledger.catalog().add(wanted);
        if (locked.ledger.totals(id).untracked != bytes)
            locked.ledger.apply(Untracked{.allocator = id, .bytes = bytes});
    });
}

}  // namespace tfmemprof
