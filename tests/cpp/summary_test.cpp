#include "summary/summary.h"

#include <deque>
#include <random>

#include "summary/samples.h"
#include "test_ledger.h"

namespace tfmemprof {
namespace {

struct WatchedLedger : TestLedger {
    std::unique_ptr<Window> window;
    std::unique_ptr<ProcessWindow> process;

    void start_watching() {
        window = std::make_unique<Window>(ledger, Selection{.device = "/CPU:0"});
        process = std::make_unique<ProcessWindow>(ledger);
    }
    Recording recording() { return api_recording(ledger.catalog(), window->usage(), process->history()); }
};

struct SummaryTest : testing::Test, WatchedLedger {
    void train(bool leaks) {
        start_watching();
        for (int step = 0; step < 200; ++step) {
            release(allocate(8 * kMiB, 3));
            if (leaks) allocate(kMiB, 7);
        }
    }
    static CapabilityEntry capability(Summary summary, std::string_view name) { return summary.capabilities[name]; }
};

TEST_F(SummaryTest, ALeakThatEndsOutOfMemoryIsStillALeak) {
    train(true);
    const SiteId site = ledger.find(last_key)->site;
    ledger.apply(FailedAllocation{.site = site, .requested = kMiB, .in_use = 200 * kMiB});
    const Summary summary = summarize(recording());
    EXPECT_EQ(summary.findings.at(0).verdict, Verdict::kOutOfMemory);
    EXPECT_TRUE(summary.findings[0].is_leak);
    EXPECT_EQ(summary.verdicts.leak, true);
    EXPECT_TRUE(summary.verdicts.out_of_memory);
    EXPECT_FALSE(summary.all_clear);
}

TEST_F(SummaryTest, AContainerThatIsKilledWholeAtItsLimitRanOutOfMemory) {
    interner.set_property("memory_limit", std::to_string(1000 * kMiB));
    interner.set_property("memory_limit_of", "cgroup");
    const auto last_finding = [&](Bytes charge, Ending ending) {
        train(false);
        ledger.apply(ProcessMemory{.bytes = 300 * kMiB, .charge = charge});
        Recording killed = recording();
        killed.status = Status::kKilled;
        killed.ending = ending;
        return summarize(killed).findings.back().kind;
    };
    EXPECT_EQ(last_finding(980 * kMiB, {}), "out_of_memory");
    EXPECT_EQ(last_finding(600 * kMiB, {}), "killed");
    // `run` lived, and the kernel counted no kill.
    EXPECT_EQ(last_finding(980 * kMiB, Ending::of_returncode(-9)), "killed");
}

TEST_F(SummaryTest, AFailedJobSaysWhyAndGetsNoAllClear) {
    train(false);
    interner.set_property("exception_type", "ValueError");
    interner.set_property("exception_message", "bad shape");
    EXPECT_FALSE(summarize(recording()).exception);

    Recording failed = recording();
    failed.status = Status::kFailed;
    failed.ending = Ending::of_returncode(1);
    const Summary summary = summarize(failed);
    EXPECT_EQ(summary.failure, "The job exited with status 1 (ValueError: bad shape) before any step completed.");
    EXPECT_FALSE(summary.all_clear);
    EXPECT_FALSE(summary.verdicts.leak.has_value());
}

TEST_F(SummaryTest, GivesTheAllClearOnlyForWhatItCouldSee) {
    train(false);
    store_capability(interner, Capability::kHeap, "");
    EXPECT_EQ(summarize(recording()).all_clear, "Nothing found: no leak, and no peak that stands out.");
    EXPECT_EQ(summarize(recording()).verdicts.leak, false);

    Recording cut_off = recording();
    cut_off.is_partial = true;
    EXPECT_EQ(summarize(cut_off).all_clear, "Nothing found in the part of the run that was recorded.");
    EXPECT_FALSE(summarize(cut_off).verdicts.leak.has_value());

    store_capability(interner, Capability::kMallocCounters, "malloc cannot be asked");
    const Summary blind = summarize(recording());
    EXPECT_EQ(blind.all_clear, "Nothing found among tensors. The rest of the process could not be judged.");
    EXPECT_FALSE(blind.verdicts.leak.has_value());
    EXPECT_EQ(blind.blind_spots,
              std::vector<std::string>{"Growth outside tensors may be missed: malloc cannot be asked."});
    EXPECT_EQ(capability(blind, "malloc_counters").reason, "malloc cannot be asked");
    EXPECT_TRUE(blind.warnings.empty());
}

TEST_F(SummaryTest, WhatAJobHadNoUseForIsOffWithoutARemark) {
    train(false);
    store_capability(interner, Capability::kHeap, "");
    store_capability(interner, Capability::kNvml, "there is no GPU");
    const Summary summary = summarize(recording());
    EXPECT_FALSE(capability(summary, "nvml").on);
    EXPECT_TRUE(summary.blind_spots.empty());
}

TEST_F(SummaryTest, ABufferThatIsFlushedAndFillsAgainHasItsLine) {
    std::vector<Ledger::Key> kept;
    for (int step = 0; step < 190; ++step) {
        if (step == 100) start_watching();
        if (step == 110) std::ranges::for_each(std::exchange(kept, {}), [&](Ledger::Key key) { release(key); });
        kept.push_back(allocate(kMiB, 7));
    }
    EXPECT_EQ(summarize(recording()).findings.at(0).line, 7);
}

// Buffers on a few lines fill, drop their oldest and are flushed, and the watch begins at any moment.
Summary summary_of_random_schedule(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t limit) { return random() % limit; };
    WatchedLedger job;
    std::vector<std::deque<Ledger::Key>> buffers(1 + below(3));
    const size_t steps = 20 + below(300);
    const size_t start = below(steps);
    const size_t steps_to_a_flush = 10 + below(200);
    const Bytes size = kMiB << below(3);
    for (size_t step = 0; step < steps; ++step) {
        if (step == start) job.start_watching();
        const auto line = static_cast<uint32_t>(below(buffers.size()));
        std::deque<Ledger::Key>& buffer = buffers[line];
        for (size_t dropped = below(steps_to_a_flush) == 0 ? buffer.size() : below(9) / 8;
             dropped > 0 && !buffer.empty(); --dropped) {
            job.release(buffer.front());
            buffer.pop_front();
        }
        buffer.push_back(job.allocate(size, line + 1));
        if (below(50) > 0) continue;
        constexpr std::array kKinds{ObservationKind::kHeldByName, ObservationKind::kHeldByGarbage,
                                    ObservationKind::kTape, ObservationKind::kModel};
        job.ledger.apply(Observation{.kind = kKinds.at(below(kKinds.size())),
                                     .count = 9,
                                     .place = job.ledger.catalog()[job.origin(line + 1)].place});
    }
    return summarize(job.recording());
}

TEST(Summary, AnyScheduleOfFillsAndFlushesGivesOneThatAddsUp) {
    size_t leaks = 0;
    for (unsigned seed = 0; seed < 600; ++seed) {
        SCOPED_TRACE(seed);
        const Summary summary = summary_of_random_schedule(seed);
        const DeviceSummary& device = summary.devices.at(0);
        Bytes listed = 0;
        for (const LineEntry& line : device.by_line) listed += line.bytes;
        ASSERT_EQ(listed, device.peak_bytes);
        for (const FindingEntry& finding : summary.findings) {
            if (!finding.is_leak) continue;
            ++leaks;
            ASSERT_TRUE(finding.line.has_value());
            ASSERT_LE(finding.bytes, device.peak_bytes);
            ASSERT_EQ(summary.verdicts.leak, true);
            ASSERT_FALSE(summary.all_clear);
        }
    }
    EXPECT_GT(leaks, 100);
}

TEST(Samples, TooFewGiveNoVerdict) {
    EXPECT_FALSE(summarize_samples({1, 2, 3}).verdicts.leak.has_value());
    EXPECT_EQ(summarize_samples(std::vector<double>(10, 5)).verdicts.leak, false);
}

TEST(Samples, CallsLeakOnlyWhatACollectionLeaves) {
    const std::vector<Bytes> levels{4, 8, 12, 16, 20, 24};
    EXPECT_EQ(leak_per_call(levels, 24), 4);
    EXPECT_FALSE(leak_per_call(levels, 0));
    EXPECT_FALSE(leak_per_call({4, 8, 8, 8, 8, 8}, 8));
}

}  // namespace
}  // namespace tfmemprof
