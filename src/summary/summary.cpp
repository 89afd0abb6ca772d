#include "summary/summary.h"

#include <algorithm>
#include <cstdlib>

#include "analysis/peak/accounts.h"
#include "analysis/steps.h"
#include "diagnosis/diagnose.h"

namespace tfmemprof {
namespace {

Basis basis_of(const Catalog& catalog) {
    if (catalog.is_imported()) return Basis::kImported;
    if (catalog.is_sampled()) return Basis::kSampled;
    return catalog.is_simulated() ? Basis::kSimulated : Basis::kExact;
}

void add_blind_spots(Summary& summary, const Recording& recording) {
    const Catalog& catalog = recording.catalog;
    const std::string plugin(catalog.property("plugin_device"));
    const auto is_plugins = [&](const DeviceSummary& device) { return device.device.starts_with("/" + plugin); };
    if (!plugin.empty() && summary.source == Basis::kExact && std::ranges::none_of(summary.devices, is_plugins))
        summary.blind_spots.push_back("No memory was seen on the " + plugin +
                                      ": it was not used, or it is a PJRT plugin's, whose memory cannot be seen.");
    if (summary.source == Basis::kImported) {
        summary.blind_spots.emplace_back(
            "Imported from TensorFlow's profiler, which records no lines. Findings need `tfmemprof run`.");
    } else if (summary.sampled_because) {
        summary.blind_spots.push_back("Sampled, because " + *summary.sampled_because +
                                      ": brief peaks may be missed, and no lines are known.");
    }
    if (!summary.has_memory()) return;
    if (has_nonresident_heap_peak(recording)) {
        summary.blind_spots.emplace_back(
            "Most of the heap's peak was allocated but never resident, so its smaller peaks are unknown.");
    }
    for (const auto& [name, capability] : summary.capabilities.entries) {
        const bool is_search = name == kCapabilityNames.at(static_cast<size_t>(Capability::kHolders)) &&
                               capability.reason.starts_with("the search gave up");
        if (capability.loss && (!is_search || std::ranges::any_of(summary.findings, &FindingEntry::lacks_holder)))
            summary.blind_spots.push_back(*capability.loss);
    }
}

// No all-clear is given for what the recording could not see, or for a job that failed.
void add_verdicts(Summary& summary, const Recording& recording) {
    const auto lacks = [&](Capability capability) {
        return summary.capabilities.entries.at(static_cast<size_t>(capability)).second.loss.has_value();
    };
    const bool is_judged = summary.source != Basis::kImported && summary.has_memory() && !summary.failure &&
                           std::ranges::count(summary.findings, "too_short", &FindingEntry::kind) == 0;
    // The fallback's samples are of RSS where malloc cannot be asked.
    const bool sees_host = !lacks(Capability::kMallocCounters) || summary.source == Basis::kSampled;
    summary.verdicts = verdicts_of(summary.findings, is_judged && sees_host && !recording.is_partial);

    const auto is_note = [](const FindingEntry& finding) { return finding.verdict == Verdict::kNote; };
    if (!is_judged || !std::ranges::all_of(summary.findings, is_note)) return;
    if (recording.is_partial) {
        summary.all_clear = "Nothing found in the part of the run that was recorded.";
    } else if (!sees_host) {
        summary.all_clear = "Nothing found among tensors. The rest of the process could not be judged.";
    } else if (summary.source == Basis::kSampled) {
        summary.all_clear = "Nothing found: the samples show no leak.";
    } else {
        summary.all_clear = std::string("Nothing found: no leak, and no peak ") +
                            (lacks(Capability::kHeap) || has_nonresident_heap_peak(recording) ? "of tensors " : "") +
                            "that stands out.";
    }
}

void add_cut(Summary& summary, const Catalog& catalog) {
    summary.cut_to_steps =
        unless_zero<uint64_t>(std::strtoull(std::string(catalog.property("cut_to_steps")).c_str(), nullptr, 10));
    if (!summary.cut_to_steps || summary.status != Status::kFailed || summary.verdicts.out_of_memory) return;
    summary.warnings.emplace_back(
        "the cut may be why the program failed: a cut `fit` has one epoch in its history, and a cut `predict` gives "
        "fewer rows, or NaN for those left out. `--steps all` runs it whole");
}

void narrow_to_stretch(Summary& summary, Attributor& attributor, const Recording& recording, const Stretch& stretch) {
    summary.range = summarize_stretch(attributor, recording, stretch);
    summary.devices.clear();
    for (const Stretch::Usage& of : stretch.usages) {
        if (!recording.catalog.is_heap(of.usage.selection.allocator))
            summary.devices.push_back(summarize_device(attributor, recording, of.usage));
    }
}

std::optional<double> quickest_step(const Recording& recording) {
    const std::vector<Steps>& counters = recording.usages.front().at_end.steps;
    const std::optional<size_t> at = step_counter(counters);
    for (const StepPace& time : recording.step_times) {
        if (at && time.kind == counters[*at].kind && time.name == counters[*at].name)
            return unless_zero(seconds(time.shortest));
    }
    return std::nullopt;
}

OptionalText advise_command_for(const Summary& summary, const OptionalText& run_command) {
    if (!summary.command || summary.is_api_result) return std::nullopt;
    const std::string cards = summary.simulation ? "--gpu " + summary.simulation->cards_argument + " " : "";
    return "tfmemprof advise " + cards + run_command.value_or(*summary.command);
}

size_t main_device_of(const std::vector<DeviceSummary>& devices) {
    const auto weight = [&](const DeviceSummary& device) {
        const bool is_used_accelerator =
            !device.device.starts_with("/CPU") && device.peak_bytes * 100 > devices[0].peak_bytes;
        return std::tuple(device.out_of_memory.has_value(), is_used_accelerator, device.peak_bytes);
    };
    return static_cast<size_t>(std::ranges::max_element(devices, {}, weight) - devices.begin());
}

}  // namespace

Summary summarize(const Recording& recording, bool with_causes, bool with_library_frames) {
    const Catalog& catalog = recording.catalog;
    Attributor attributor(catalog);
    const auto property = [&](std::string_view key) { return unless_empty(catalog.property(key)); };
    const auto ending = [&](EndingKind kind) {
        return recording.ending.kind == kind ? std::optional(recording.ending.code) : std::nullopt;
    };
    Summary summary{.status = recording.status,
                    .exit_code = ending(EndingKind::kExited),
                    .signal = ending(EndingKind::kSignalled),
                    .source = basis_of(catalog),
                    .sampled_because = property("sampled_because"),
                    .command = property("command"),
                    .directory = property("directory"),
                    .tensorflow_version = property("tensorflow_version"),
                    .host = property("host"),
                    .job = property("job"),
                    .worker = property("worker"),
                    .peers = property("peers"),
                    .parent = property("parent"),
                    .folded_until_seconds = unless_zero(seconds(recording.folded_until)),
                    .duration_seconds = seconds(recording.duration),
                    .warnings = recording.warnings,
                    .capabilities = capability_entries(recording),
                    .timing = summarize_timing(attributor, recording.process.spans),
                    .buffers = buffer_entries(catalog),
                    .process = summarize_process(attributor, recording),
                    .start_time = catalog.unix_seconds(recording.start),
                    .is_api_result = recording.is_api_result};
    if (const OptionalText remark = property("warning")) summary.warnings.push_back(*remark);
    if (!recording.usages.empty()) {
        summary.steps = steps_entry(catalog, recording.usages[0].at_end.steps);
        summary.step_seconds = quickest_step(recording);
        summary.phases_seen = phase_entries(catalog, recording.usages[0].at_end.steps);
        summary.steps_are_lower_bounds = has_uncounted_batches(catalog, recording.usages[0].at_end.steps);
    }
    if (summary.status != Status::kCompleted) summary.exception = read_exception(catalog);
    summary.is_partial = recording.is_partial;
    std::optional<Attributor> with_libraries;
    Attributor& for_rows = with_library_frames ? with_libraries.emplace(catalog, true) : attributor;
    for (const MemoryUsage& usage : recording.usages)
        summary.devices.push_back(summarize_device(for_rows, recording, usage));
    summary.failure = format_failure(summary);
    if (summary.source != Basis::kImported) {
        const std::vector<Finding> findings =
            diagnose(attributor, recording, std::span(causes::kAll).first(with_causes ? causes::kAll.size() : 0));
        summary.findings = each_of(findings, [&](const Finding& finding) { return finding_entry(catalog, finding); });
        RemedySummary remedies = summarize_remedies(attributor, recording, findings);
        summary.remedies = std::move(remedies.ranked);
        summary.prospects = std::move(remedies.prospects);
        summary.sources = source_facts(catalog);
    }
    add_blind_spots(summary, recording);
    add_verdicts(summary, recording);
    add_cut(summary, catalog);
    summary.simulation = summarize_simulation(attributor, recording, summary);
    summary.advise_command = advise_command_for(summary, property("run_command"));
    summary.run = property("run");
    if (recording.stretch) narrow_to_stretch(summary, for_rows, recording, *recording.stretch);
    summary.main_device = main_device_of(summary.devices);
    return summary;
}

}  // namespace tfmemprof
