#include "summary/remedies.h"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace tfmemprof {
namespace {

std::vector<EditEntry> edit_entries(const Catalog& catalog, const std::vector<Edit>& edits) {
    return each_of(edits, [&](const Edit& edit) {
        return located(catalog, edit.line,
                       EditEntry{.kind = edit.kind,
                                 .name = edit.name,
                                 .old_value = edit.old_value,
                                 .new_value = edit.new_value,
                                 .may_break = edit.may_break});
    });
}

RemedyEntry remedy_entry(const Catalog& catalog, const Remedy& remedy, const std::string& target, Bytes peak) {
    const auto bytes = [&](double figure) {
        return static_cast<Bytes>(std::clamp(figure, 0.0, static_cast<double>(peak)));
    };
    const auto [least, most] = remedy.range.value_or(std::pair(remedy.saves, remedy.saves));
    return located(
        catalog, remedy.line,
        RemedyEntry{.kind = std::string(remedy.kind),
                    .target = target,
                    .change = remedy.change,
                    .saves_bytes = bytes(remedy.saves),
                    .saves_range = {bytes(std::min(least, remedy.saves)), bytes(std::max(most, remedy.saves))},
                    .effect = remedy.condition.empty() ? remedy.effect : Effect::kTraining,
                    .condition = unless_empty(remedy.condition),
                    .peak_bytes = peak,
                    .conditional_effect = remedy.effect,
                    .edits = edit_entries(catalog, remedy.edits)});
}

std::vector<uint64_t> batches_asked_for(const Recording& recording) {
    std::set<uint64_t> batches;
    for (const Observation& seen : recording.process.observations) {
        if (seen.kind == ObservationKind::kBatchSize)
            batches.insert(std::strtoull(recording.catalog[seen.subject].c_str(), nullptr, 10));
    }
    batches.erase(0);
    return {batches.begin(), batches.end()};
}

Bytes highest_in(const StepTrace& trace) {
    return trace.steps.empty() ? 0 : std::ranges::max_element(trace.steps, {}, &TracedStep::peak)->peak;
}

const StepTrace* trace_of(const Recording& recording, const Selection& selection) {
    const auto found = std::ranges::find_if(recording.traces, [&](const StepTrace& trace) {
        return trace.selection.allocator == selection.allocator && trace.selection.is_host == selection.is_host;
    });
    return found == recording.traces.end() || found->steps.empty() ? nullptr : &*found;
}

// Where most of RSS is what malloc keeps, less in use mostly means more of that.
double share_that_malloc_returns(const ProcessHistory& process) {
    if (process.timeline.empty()) return 1;
    const ProcessMemory& fullest =
        std::ranges::max_element(process.timeline, {}, [](const auto& at) { return at.resident.bytes; })->resident;
    return 1 - (static_cast<double>(fullest.kept_by_malloc()) / static_cast<double>(std::max<Bytes>(fullest.bytes, 1)));
}

}  // namespace

RemedySummary summarize_remedies(Attributor& attributor, const Recording& recording,
                                 const std::vector<Finding>& findings) {
    const Catalog& catalog = recording.catalog;
    const std::vector<uint64_t> batches = batches_asked_for(recording);
    RemedySummary summary;
    for (const MemoryUsage& usage : recording.usages) {
        const std::string& device = catalog[catalog[usage.selection.allocator].device];
        const StepTrace* trace = trace_of(recording, usage.selection);
        // A device goes by its largest allocator. The step of the peak may have been folded away.
        const Bytes need = sum_of(usage.at_need()).bytes;
        if (trace == nullptr || std::ranges::count(summary.prospects, device, &Prospects::device) > 0 ||
            highest_in(*trace) < need / 10 * 9)
            continue;
        const Replay replay = replay_of(attributor, *trace, batches);
        const RemedyContext context{attributor, catalog, recording, replay, findings, !device.starts_with("/CPU")};
        Prospects& prospects = summary.prospects.emplace_back(
            Prospects{device, replay.batch, WhatIf(replay).curve(), edit_entries(catalog, context.batch_edits(0))});
        for (const Remedy& remedy : find_remedies(context, remedies::kAll)) {
            (remedy.needs_rehearsal ? prospects.untold : summary.ranked)
                .push_back(remedy_entry(catalog, remedy, device, std::max(need, highest_in(*trace))));
        }
    }
    const StepTrace* host = trace_of(recording, {.is_host = true});
    if (const Bytes rss = recording.resident.peak; host != nullptr && rss > 0) {
        const Replay replay = replay_of(attributor, *host, {});
        const double returned = share_that_malloc_returns(recording.process);
        for (Remedy& remedy : find_remedies({attributor, catalog, recording, replay, findings}, remedies::kOfProcess)) {
            if (returned < 0.5) {
                remedy.range = {0, remedy.saves};
                remedy.saves *= returned;
            }
            summary.ranked.push_back(remedy_entry(catalog, remedy, "process", rss));
        }
    }
    std::ranges::stable_sort(summary.ranked, std::greater(), &RemedyEntry::saves_bytes);
    return summary;
}

SourceFacts source_facts(const Catalog& catalog) {
    std::set<std::string> files;
    catalog.table<Frame>().for_each([&](FrameId, const Frame& frame) {
        if (frame.kind == CodeKind::kUser) files.insert(catalog[frame.file]);
    });
    return {.directory = unless_empty(catalog.property("directory")),
            .command = unless_empty(catalog.property("command")),
            .keras = unless_empty(catalog.property("keras")),
            .files = {files.begin(), files.end()}};
}

}  // namespace tfmemprof
