// Writes a capture like that of a long training run: long_capture PATH EVENTS
#include "capture/writer.h"
#include "ledger/interner.h"

int main(int count, char** arguments) try {
    using namespace tfmemprof;
    if (count != 3) return 2;
    Ledger ledger;
    Interner interner(ledger.catalog());
    const AllocatorId cpu =
        ledger.catalog().add(Allocator{.name = interner.text("cpu"), .device = interner.text("/CPU:0")});
    std::vector<Block> step;
    for (uint32_t op = 0; op < 1000; ++op) {
        const Frame line{.file = interner.text("train.py"), .line = 1 + (op / 10), .kind = CodeKind::kUser};
        const Place place{.stack = interner.intern(Stack{.frame = interner.intern(line)})};
        const Origin origin{.place = interner.intern(place), .op = interner.text("Op" + std::to_string(op))};
        const Bytes size = Bytes{4096} << (op % 9);
        const SiteId site = interner.site(
            {.allocator = cpu, .origin = interner.intern(origin), .requested = size, .granted = size}, "");
        step.push_back({.site = site, .allocator = cpu, .requested = size, .granted = size});
    }

    Writer writer(ledger, File::create(arguments[1], true), {});
    for (uint64_t steps = std::stoull(arguments[2]) / (2 * step.size()); steps > 0; --steps) {
        for (size_t event = 0; event < 2 * step.size(); ++event) {
            ledger.advance(ledger.now() + 20);
            event < step.size() ? ledger.allocate(event, step[event])
                                : void(ledger.release((2 * step.size()) - 1 - event));
        }
        ledger.apply(Steps{.kind = StepKind::kTrainBatch, .name = interner.text("train"), .count = 1});
    }
    writer.finish();
    File::open_to_write(arguments[1]).seal({.kind = EndingKind::kExited});
    return 0;
} catch (const std::exception&) {
    return 1;
}
