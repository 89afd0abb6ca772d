#include "summary/batch_plan.h"

#include <bit>
#include <cmath>
#include <csignal>
#include <deque>

#include "analysis/planning.h"
#include "analysis/steps.h"
#include "capture/reader.h"
#include "summary/summary.h"

namespace tfmemprof {
namespace {

// Of the accelerator if there is one, since that is what a batch must fit on.
const MemoryUsage& planned_usage(const Recording& capture, const std::string& path) {
    if (capture.catalog.is_sampled()) {
        throw PlanError(path + " has samples and no single allocations, because " +
                        std::string(capture.catalog.property("sampled_because")) +
                        "; record it on Linux x86-64, where `tfmemprof run` gives no warning");
    }
    if (capture.usages.empty() || capture.is_api_result) {
        throw PlanError(path + " holds no run's single allocations; record it with `tfmemprof run`");
    }
    const auto found = std::find_if(capture.usages.begin(), capture.usages.end(), [&](const MemoryUsage& usage) {
        return !capture.catalog[capture.catalog[usage.selection.allocator].device].starts_with("/CPU");
    });
    const MemoryUsage& usage = found == capture.usages.end() ? capture.usages.front() : *found;
    if (usage.stats.refusals > 0) throw PlanError(path + " ran out of memory; record a batch size that fits");
    return usage;
}

// A job that failed may have stopped below its peak. One that the user stopped is as good as one with a step limit.
void require_complete_run(const std::string& path, const Recording& capture) {
    constexpr uint64_t kMinStepCount = 3;
    const std::string advice = ", so its peak is unknown; record a run that completes, such as with `--steps 3`";
    if (capture.is_partial) throw PlanError(path + " lacks a part of its run" + advice);
    if (capture.status == Status::kCompleted) return;
    const Summary summary = summarize(capture);
    const int signal = summary.signal.value_or(0);
    const bool is_interrupted = capture.status == Status::kRunning || signal == SIGINT || signal == SIGTERM;
    if (is_interrupted && summary.steps && summary.steps->count >= kMinStepCount) return;
    throw PlanError(path + ": the job " + format_abnormal_exit(summary).value_or("is still running") + advice);
}

Run run_of(const std::string& path, const Recording& capture, uint64_t batch) {
    const MemoryUsage& usage = planned_usage(capture, path);
    require_complete_run(path, capture);
    std::optional<size_t> counter = step_counter(usage.at_end.steps);
    if (counter && usage.at_end.steps[*counter].count < 2) counter.reset();
    AllocationTrace trace(usage.selection.allocator, counter);
    read_capture(path, [&](Ledger& ledger) { trace.watch(ledger); });
    Run run{.catalog = &capture.catalog, .events = trace.events(), .batch = batch};
    run.variables = trace.variables();
    run.is_on_cpu = capture.catalog[capture.catalog[usage.selection.allocator].device].starts_with("/CPU");
    return run;
}

}  // namespace

BatchPlan plan_batches(const std::vector<std::pair<uint64_t, std::string>>& captures, Bytes memory) {
    std::deque<Recording> recordings;
    std::vector<Run> runs;
    std::set<uint64_t> batches;
    for (const auto& [batch, path] : captures) {
        runs.push_back(run_of(path, recordings.emplace_back(read_capture(path)), batch));
        batches.insert(batch);
    }
    const Plan plan(runs);
    const Recording& large = recordings.back();
    const MemoryUsage& usage = planned_usage(large, {});
    const Allocator& allocator = large.catalog[usage.selection.allocator];
    const uint64_t largest = plan.largest_batch(memory);
    const uint64_t safe =
        plan.safe_batch(memory, allocator.limit == 0 || sum_of(usage.at_end).pool < allocator.limit / 10 * 9);
    batches.insert(std::max<uint64_t>(largest, 1));
    for (uint64_t batch = std::bit_ceil(runs.front().batch); batch <= std::max(2 * largest, 8 * runs.back().batch);
         batch *= 2)
        batches.insert(batch);

    const auto predict = [&](uint64_t batch) {
        const auto [lowest, highest] = plan.predict(batch);
        return BatchPrediction{
            .batch = batch,
            .peak_bytes = highest.peak,
            .lowest_peak_bytes = lowest.peak,
            .fits = batch <= largest,
            .depends_on_order = static_cast<double>(lowest.peak) < 0.98 * static_cast<double>(highest.peak)};
    };
    const uint64_t holds_near = std::max(largest, runs.back().batch);
    const Prediction line = plan.predict(holds_near).highest;
    return {.device = large.catalog[allocator.device],
            .memory_bytes = memory,
            .largest_batch = largest,
            .fixed_bytes = std::llround(line.fixed),
            .per_sample_bytes = std::llround(line.per_sample),
            .predictions = each_of(batches, predict),
            .safe_batch = safe,
            .host_bytes = plan.host_bytes(),
            .measured_on_cpu = runs.back().is_on_cpu,
            .holds_near = holds_near};
}

}  // namespace tfmemprof
