#include "summary/device.h"

#include "analysis/growth/rate.h"
#include "analysis/peak/post_mortem.h"
#include "diagnosis/advice.h"
#include "redaction/redaction.h"

namespace tfmemprof {
namespace {

PoolSummary summarize_pool(Attributor& attributor, const FailedAllocation& refusal, const PostMortem& found) {
    const auto extent = [](const Extent& of) { return ExtentEntry(of.address, of.size); };
    const auto pin = [&](const Block& block) {
        return PinEntry{tensor_entry(attributor.catalog(), describe_block(attributor, block)), block.address};
    };
    return {.bytes = found.pool,
            .free_bytes = found.free,
            .largest_free_bytes = found.largest_free,
            .fragmented = found.is_fragmented,
            .regions = each_of(refusal.regions, extent),
            .gaps = each_of(refusal.gaps, extent),
            .pins = each_of(found.pins.blocks, pin)};
}

OutOfMemorySummary summarize_refusal(Attributor& attributor, const WindowStats& stats, const PostMortem& found) {
    const Catalog& catalog = attributor.catalog();
    const FailedAllocation& last = stats.last_refusal;
    OutOfMemorySummary summary{
        .count = stats.refusals,
        .seconds = seconds(stats.at_refusal.time),
        .in_use_bytes = last.in_use,
        .request = tensor_entry(catalog, describe_block(attributor, {.site = last.site, .requested = last.requested})),
        .by_role = role_entries(found.live.roles),
        .by_line = line_entries(catalog, found.live),
        .live = tensor_entries(catalog, found.live.tensors)};
    if (!last.regions.empty()) summary.pool = summarize_pool(attributor, last, found);
    return summary;
}

const char* earlier_memory_of(const Catalog& catalog, const std::string& device) {
    constexpr std::array kNames{"counted", "partly counted", "unknown"};
    std::optional<Preexisting> worst;
    catalog.table<Allocator>().for_each([&](AllocatorId, const Allocator& allocator) {
        if (catalog[allocator.device] != device) return;
        worst = std::clamp(allocator.earlier, worst.value_or(Preexisting::kCounted), Preexisting::kUnknown);
    });
    const bool is_late = !catalog.property("attached_late").empty();
    return kNames.at(static_cast<size_t>(worst.value_or(is_late ? Preexisting::kUnknown : Preexisting::kCounted)));
}

std::vector<TopLine> added_lines(Attributor& attributor, const Moment& moment, const Breakdown& whole, Micros start) {
    const auto is_added = [&](const Block& block) { return block.time >= start; };
    if (std::ranges::all_of(moment.blocks, is_added)) return top_lines(attributor.catalog(), whole);
    const Moment added{.blocks = moment.blocks.where(is_added), .variables = moment.variables};
    return top_lines(attributor.catalog(), break_down(attributor, added));
}

}  // namespace

std::vector<ScopeEntry> scope_entries(const Catalog& catalog, const WindowStats& stats) {
    return each_of(stats.scopes, [&](const ScopeTotals& scope) {
        return ScopeEntry{.name = catalog[scope.name],
                          .calls = scope.calls,
                          .seconds = seconds(scope.duration),
                          .retained_bytes = scope.retained,
                          .peak_bytes = scope.peak,
                          .last_closed_seconds = seconds(scope.last_closed),
                          .metadata = unless_empty(redact(scope.metadata, Syntax::kPython))};
    });
}

DeviceSummary summarize_device(Attributor& attributor, const Recording& recording, const MemoryUsage& usage) {
    const Catalog& catalog = recording.catalog;
    const Allocator& allocator = catalog[usage.selection.allocator];
    const WindowStats& stats = usage.stats;
    const Totals end = sum_of(usage.at_end);
    const Bytes peak = sum_of(usage.at_peak).bytes;
    const Breakdown at_peak = break_down(attributor, usage.at_peak);
    const Breakdown at_end = break_down(attributor, usage.at_end);
    const std::string& name = is_set(usage.selection.allocator) ? catalog[allocator.device] : usage.selection.device;
    const auto history_entry = [&](const Interval& interval) {
        return HistoryEntry(recording.seconds_at(interval.start), interval.floor, interval.ceiling);
    };
    DeviceSummary device{
        .device = name,
        .allocator = unless_empty(catalog[allocator.name]),
        .peak_bytes = peak,
        .peak_seconds = recording.seconds_at(usage.at_peak.time),
        .end_bytes = end.bytes,
        .limit_bytes = unless_zero(allocator.limit),
        .pool_bytes = unless_zero(end.pool),
        .end_by_line = line_entries(catalog, at_end),
        .history = each_of(stats.history, history_entry),
        .scopes = scope_entries(catalog, stats),
        .by_layer = layer_entries(catalog, at_peak),
        .by_role = role_entries(at_peak.roles),
        .by_line = line_entries(catalog, at_peak),
        .at_peak = tensor_entries(catalog, at_peak.tensors),
        .needed_bytes = sum_of(usage.at_need()).bytes,
        .start_time = catalog.unix_seconds(stats.start),
        .peak_time = catalog.unix_seconds(usage.at_peak.time),
        .end_time = catalog.unix_seconds(usage.at_end.time),
        .first_bytes = stats.first,
        .lowest_bytes = stats.lowest,
        .average_bytes = stats.average,
        .growth_per_step = growth_per_step(stats.history, usage.at_end.steps, floors_of(stats.history)),
        .earlier_memory = earlier_memory_of(catalog, name),
        .top_at_peak = top_lines(catalog, at_peak),
        .added_at_peak = added_lines(attributor, usage.at_peak, at_peak, recording.start),
        .added_at_end = added_lines(attributor, usage.at_end, at_end, recording.start),
        .advice = advise_on_peak(catalog, at_peak, peak)};
    const std::vector<Steps>& steps = recording.usages.front().at_end.steps;
    device.label = allocator.memory == MemoryType::kHostPinned ? "pinned host memory" : name;
    device.overview = overview_of(catalog, at_peak, when_of(attributor, usage.at_peak, steps));
    device.peak_at = device.overview.when;
    device.layers = tree_entries(layer_tree(at_peak.tensors));
    device.by_class = device.overview.classes;
    device.by_op = device.overview.ops;
    if (!catalog.is_sampled()) {
        device.allocations = end.allocations;
        device.frees = end.frees;
    }
    if ((peak - device.needed_bytes) * 50 > peak) {
        const Breakdown need = break_down(attributor, usage.at_need());
        device.at_need = {.seconds = recording.seconds_at(usage.at_need().time),
                          .by_role = role_entries(need.roles),
                          .by_line = line_entries(catalog, need),
                          .live = tensor_entries(catalog, need.tensors)};
        device.overview = overview_of(catalog, need, when_of(attributor, usage.at_need(), steps));
        device.advice = advise_on_peak(catalog, need, device.needed_bytes);
    }
    if (allocator.limit % (2 * kMiB) != 0 && end.pool > allocator.limit + (2 * kMiB))
        device.pool_remark = "This TensorFlow ignores a limit that is no multiple of 2 MiB. Set an even number of MiB.";
    if (stats.refusals > 0) {
        const PostMortem found = examine_refusal(attributor, stats);
        const Block refused{.site = stats.last_refusal.site, .requested = stats.last_refusal.requested};
        device.out_of_memory = summarize_refusal(attributor, stats, found);
        device.overview = overview_of(catalog, found.needed, when_of(attributor, stats.at_refusal, steps, &refused));
    }
    return device;
}

}  // namespace tfmemprof
