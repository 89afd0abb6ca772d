// The one result of a recording. Text, JSON, HTML, the API and the integrations only show it.
#pragma once

#include "summary/capabilities.h"
#include "summary/device.h"
#include "summary/failure.h"
#include "summary/findings.h"
#include "summary/process.h"
#include "summary/remedies.h"
#include "summary/simulation.h"
#include "summary/steps.h"
#include "summary/stretch.h"
#include "summary/timing.h"

namespace tfmemprof {

// Where the figures come from.
enum class Basis : uint8_t { kExact, kSampled, kImported, kSimulated };

struct Summary {
    int schema = 1;
    Status status{};
    std::optional<int> exit_code;
    std::optional<int> signal;
    std::optional<ExceptionEntry> exception;
    OptionalText failure;  // The first line, if the job failed or was killed.
    Basis source{};
    OptionalText sampled_because;
    std::optional<SimulationSummary> simulation;
    OptionalText command;
    OptionalText directory;
    OptionalText tensorflow_version;
    OptionalText host;
    OptionalText job;
    OptionalText worker;
    OptionalText peers;
    OptionalText parent;
    std::optional<double> folded_until_seconds;
    double duration_seconds = 0;
    std::optional<StepsEntry> steps;
    std::optional<uint64_t> cut_to_steps;  // If `run --steps` left anything out.
    std::vector<PhaseEntry> phases_seen;
    bool steps_are_lower_bounds = false;  // The counts of `steps` and `phases_seen`.
    std::vector<std::string> warnings;
    Named<CapabilityEntry> capabilities;
    std::optional<TimingSummary> timing;
    std::vector<BufferEntry> buffers;
    ProcessSummary process;
    std::vector<DeviceSummary> devices;  // The highest peak first.
    std::vector<FindingEntry> findings;  // Most important first.
    Verdicts verdicts;
    std::vector<RemedyEntry> remedies;    // The largest saving first.
    std::optional<StretchSummary> range;  // With one, `devices` are of that time alone.
    TFMEMPROF_KEYS(schema, status, exit_code, signal, source, sampled_because, simulation, command, directory,
                   tensorflow_version, host, job, worker, peers, parent, folded_until_seconds, duration_seconds, steps,
                   cut_to_steps, phases_seen, warnings, capabilities, timing, buffers, process, devices, findings,
                   verdicts, remedies, range, exception, failure, steps_are_lower_bounds)

    double start_time = 0;  // Unix time.
    bool is_api_result = false;
    // Sentences: what the recording could not see, and the all-clear for the rest if one is due.
    std::vector<std::string> blind_spots;
    OptionalText all_clear;
    size_t main_device = 0;  // The one that ran out, or else the fullest accelerator, or else the fullest.
    SourceFacts sources;
    OptionalText advise_command;
    TFMEMPROF_DETAILS(start_time, is_api_result, blind_spots, all_clear, main_device, sources, advise_command)

    OptionalText run;         // Tells one `tfmemprof run` from another.
    bool is_partial = false;  // The capture lacks a part of the run.
    std::vector<Prospects> prospects;
    std::optional<double> step_seconds;  // Of the quickest.

    // A job that makes no tensor still has its heap.
    bool has_memory() const { return !devices.empty() || process.heap; }
};

// Without causes, the facts alone explain each finding, which is how to see what a fault of a new kind would get.
Summary summarize(const Recording& recording, bool with_causes = true, bool with_library_frames = false);

}  // namespace tfmemprof
