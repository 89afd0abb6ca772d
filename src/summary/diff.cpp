#include "summary/diff.h"

#include <algorithm>

#include "analysis/comparison.h"
#include "capture/reader.h"
#include "diagnosis/words.h"
#include "summary/job.h"

namespace tfmemprof {
namespace {

struct DiffSide {
    explicit DiffSide(const NamedCapture& capture)
        : name(std::get<0>(capture)),
          recording(read_capture(std::get<1>(capture), [&](Ledger& ledger) { peaks.watch(ledger); })) {
        if (recording.usages.empty() && recording.process.heap.empty())
            throw CaptureError(name + " holds no tensors to compare; record a run that uses TensorFlow");
        summary = summarize(recording);
        if (const auto& others = std::get<2>(capture); !others.empty()) whole_job = summarize_family(name, others);
    }

    ComparedRun run() { return {.attributor = &attributor, .usages = recording.usages, .peaks = &peaks}; }

    void add_doubts(std::vector<std::string>& warnings) const {
        const auto add = [&](const std::string& doubt) { warnings.push_back(name + ": " + doubt); };
        for (const std::string& warning : recording.warnings) add(warning);
        if (const auto threads = recording.catalog.property("inter_op_threads"); !threads.empty() && threads != "1") {
            add("it ran with several inter-op threads, whose scheduling can move a peak by several percent; record "
                "with TF_NUM_INTEROP_THREADS=1");
        }
        if (recording.catalog.is_sampled()) add("it was sampled, so brief peaks may be missed");
        const std::optional<SimulationSummary>& simulation = summary.simulation;
        if (simulation && !simulation->fits && !simulation->doubts.empty())
            add("its simulation is in doubt. " + simulation->doubts.front());
    }

    const Summary& get_job_summary() const { return whole_job ? *whole_job : summary; }

    std::string name;
    RequestedPeaks peaks;
    Recording recording;
    Attributor attributor{recording.catalog};
    Summary summary;
    std::optional<JobSummary> whole_job;  // If the job has other captures.
};

std::string format_out_of_memory(const Summary& summary) {
    for (const DeviceSummary& device : summary.devices) {
        if (device.out_of_memory)
            return "it ran out of memory on " + device.device + ", where it needs at least " +
                   words::size(device.need());
    }
    return "it ran out of memory";
}

uint64_t count_steps(const Summary& summary) {
    return summary.steps ? summary.steps->count : 0;
}

// Why `side` may show less than a run like `other` would. Allocation failures that both runs survive do not count.
OptionalText find_incomplete_reason(const DiffSide& side, const DiffSide& other) {
    const Summary& summary = side.summary;
    const Summary& job = side.get_job_summary();
    if (job.verdicts.out_of_memory && (job.failure || !other.get_job_summary().verdicts.out_of_memory))
        return format_out_of_memory(job);
    for (const Summary* process : {&summary, &job}) {
        if (const OptionalText predicate = format_abnormal_exit(*process)) return "it " + *predicate;
        if (process->status == Status::kRunning) return "it is still running";
    }
    if (job.failure) return "one of its workers failed";
    if (summary.is_partial) return "its capture lacks a part of the run";
    if (summary.sampled_because && !other.summary.sampled_because) return "it was only sampled";
    if (summary.cut_to_steps && count_steps(summary) < count_steps(other.summary)) {
        return "a step limit ended it after " + words::counted(count_steps(summary), "step") + ", and the other ran " +
               words::number(count_steps(other.summary));
    }
    return std::nullopt;
}

// A device with under 1% of OLD's largest peak may have held only scratch buffers.
OptionalText find_missing_device(const std::vector<DeviceDiff>& devices) {
    Bytes max_old_bytes = 0;
    for (const DeviceDiff& device : devices) max_old_bytes = std::max(max_old_bytes, device.old_bytes);
    for (const DeviceDiff& device : devices) {
        if (device.granted.new_bytes == 0 && device.old_bytes * 100 > max_old_bytes)
            return "it has no tensor on " + device.device + ", which OLD used";
    }
    return std::nullopt;
}

// With the request that failed. 0 if the device did not run out of memory.
Bytes get_failed_bytes(const Summary& summary, const std::string& name) {
    Bytes bytes = 0;
    for (const DeviceSummary& device : summary.devices) {
        if (device.device == name && device.out_of_memory) bytes = std::max(bytes, device.need());
    }
    return bytes;
}

ChangeEntry change_entry(const Change& change) {
    return {.old_bytes = change.bytes[0], .new_bytes = change.bytes[1], .change_bytes = change.difference()};
}

LineChange line_change(const Change& change, const Catalog& before, const Catalog& after) {
    LineChange entry{.layer = unless_empty(change.name),
                     .old_bytes = change.bytes[0],
                     .new_bytes = change.bytes[1],
                     .change_bytes = change.difference()};
    locate(entry, before, change.lines[0]);
    entry.old_line = entry.line;
    locate(entry, after, change.lines[1]);
    return entry;
}

std::optional<ChangeEntry> rss_change(Bytes before, Bytes after) {
    if (before == 0 || after == 0) return std::nullopt;
    return ChangeEntry{.old_bytes = before, .new_bytes = after, .change_bytes = static_cast<int64_t>(after - before)};
}

// Lines move, so a leak is known by its kind and its line's text. Each old one excuses one new one.
std::vector<FindingEntry> leaks_only_in(std::vector<FindingEntry> findings, const std::vector<FindingEntry>& earlier) {
    std::erase_if(findings, [](const FindingEntry& finding) { return !finding.is_leak; });
    for (const FindingEntry& old : earlier) {
        const auto same = std::ranges::find_if(findings, [&](const FindingEntry& leak) {
            return old.is_leak && leak.kind == old.kind && leak.source == old.source;
        });
        if (same != findings.end()) findings.erase(same);
    }
    return findings;
}

}  // namespace

Diff diff_captures(const NamedCapture& old_run, const NamedCapture& new_run, std::optional<Allowance> allowance) {
    DiffSide before(old_run);
    DiffSide after(new_run);
    Diff diff{.directory = unless_empty(after.recording.catalog.property("directory"))};
    before.add_doubts(diff.warnings);
    after.add_doubts(diff.warnings);
    const auto cards = [](const DiffSide& side) { return side.recording.catalog.property("simulated_cards"); };
    diff.simulated = !cards(before).empty() || !cards(after).empty();
    if (cards(before) != cards(after))
        diff.warnings.emplace_back("the runs were not simulated on the same cards, and TensorFlow adapts to a card");
    for (const DeviceChange& change : compare({before.run(), after.run()})) {
        DeviceDiff& device = diff.devices.emplace_back(DeviceDiff{change_entry(change.peak), change.peak.name});
        for (const Change& line : change.lines)
            device.by_line.push_back(line_change(line, before.recording.catalog, after.recording.catalog));
        for (const Change& layer : change.layers)
            device.by_layer.push_back({change_entry(layer), unless_empty(layer.name)});
        for (const Change& op : change.ops) device.by_op.push_back({change_entry(op), unless_empty(op.name)});
        for (const Change& role : change.roles) device.by_role.push_back({change_entry(role), role.name});
        for (const Change& block : change.blocks) device.by_block.push_back({change_entry(block), block.name});
        device.granted = change_entry(change.granted_peak);
        if (!allowance) continue;
        const double allowed =
            (allowance->first * static_cast<double>(device.old_bytes)) + static_cast<double>(allowance->second);
        const Bytes old_need = std::max(device.granted.old_bytes, get_failed_bytes(before.summary, device.device));
        const Bytes new_need = get_failed_bytes(after.summary, device.device);
        device.above_limit = static_cast<double>(device.change_bytes) > allowed ||
                             static_cast<double>(new_need) > static_cast<double>(old_need) + allowed;
    }
    diff.old_incomplete_because = find_incomplete_reason(before, after);
    diff.new_incomplete_because = find_incomplete_reason(after, before);
    if (!diff.new_incomplete_because) diff.new_incomplete_because = find_missing_device(diff.devices);
    diff.peak_rss = rss_change(before.recording.resident.peak, after.recording.resident.peak);
    diff.end_rss = rss_change(before.recording.resident.bytes, after.recording.resident.bytes);
    const Summary& summary = after.summary;
    diff.is_judged = summary.verdicts.leak.has_value();
    if (summary.verdicts.leak.value_or(false))
        diff.new_leaks = leaks_only_in(summary.findings, before.summary.findings);
    return diff;
}

}  // namespace tfmemprof
