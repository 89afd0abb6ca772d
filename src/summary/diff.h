// The result of `tfmemprof diff`.
#pragma once

#include "ledger/ids.h"
#include "summary/findings.h"
#include "summary/location.h"

namespace tfmemprof {

struct ChangeEntry {
    Bytes old_bytes = 0;
    Bytes new_bytes = 0;
    int64_t change_bytes = 0;
    TFMEMPROF_KEYS(old_bytes, new_bytes, change_bytes)
};

struct LayerChange : ChangeEntry {
    OptionalText layer;
    TFMEMPROF_KEYS(layer)
};

struct OpChange : ChangeEntry {
    OptionalText op;
    TFMEMPROF_KEYS(op)
};

struct RoleChange : ChangeEntry {
    std::string role;
    TFMEMPROF_KEYS(role)
};

struct LineChange : Location {
    OptionalText layer;
    Bytes old_bytes = 0;
    Bytes new_bytes = 0;
    int64_t change_bytes = 0;
    std::optional<uint32_t> old_line;
    TFMEMPROF_KEYS(layer, old_bytes, new_bytes, change_bytes, file, line, source, old_line)
};

struct DeviceDiff : ChangeEntry {
    std::string device;
    std::vector<LineChange> by_line;
    std::vector<LayerChange> by_layer;
    std::vector<OpChange> by_op;
    bool above_limit = false;
    std::vector<RoleChange> by_role;
    std::vector<LayerChange> by_block;
    ChangeEntry granted;  // The peak as a summary gives it, with the allocator's rounding.
    TFMEMPROF_KEYS(device, by_line, by_layer, by_op, above_limit, by_role, by_block, granted)
};

struct Diff {
    int schema = 1;
    std::vector<DeviceDiff> devices;
    std::vector<std::string> warnings;
    std::optional<ChangeEntry> peak_rss;
    std::optional<ChangeEntry> end_rss;
    std::vector<FindingEntry> new_leaks;
    bool simulated = false;  // Either run.
    // Why that run's figures are only lower bounds, such as "it ran out of memory".
    OptionalText old_incomplete_because;
    OptionalText new_incomplete_because;
    TFMEMPROF_KEYS(schema, devices, warnings, peak_rss, end_rss, new_leaks, simulated, old_incomplete_because,
                   new_incomplete_because)

    OptionalText directory;  // Of the new run.
    bool is_judged = false;  // Whether the new run could show a leak.
    TFMEMPROF_DETAILS(directory, is_judged)
};

// The path that the user gave, the capture to compare, and the captures of the job's children and other ranks.
using NamedCapture = std::tuple<std::string, std::string, std::vector<std::string>>;
// By how much a peak may grow: a share of the old one, plus bytes.
using Allowance = std::pair<double, Bytes>;

// Throws CaptureError.
Diff diff_captures(const NamedCapture& old_run, const NamedCapture& new_run, std::optional<Allowance> allowance);

}  // namespace tfmemprof
