// The remedies of a recording, ranked.
#pragma once

#include "diagnosis/remedies/remedies.h"
#include "summary/location.h"

namespace tfmemprof {

struct EditEntry : Location {
    EditKind kind{};
    std::string name;
    uint64_t old_value = 0;
    uint64_t new_value = 0;
    bool may_break = false;
    TFMEMPROF_DETAILS(kind, name, old_value, new_value, may_break)
};

struct RemedyEntry : Location {
    std::string kind;
    std::string target;  // A device, or "process".
    std::string change;
    Bytes saves_bytes = 0;
    std::pair<Bytes, Bytes> saves_range;
    std::string basis = "replayed";
    Effect effect = Effect::kTraining;  // Holds whether or not `condition` does.
    OptionalText condition;
    Bytes peak_bytes = 0;                // Of the target, before.
    bool verified = false;               // Whether the patched program's results were compared with the original's.
    std::optional<double> update_error;  // From that comparison.
    std::optional<double> time_ratio;    // The patched step's time over the original's, on a real device.
    TFMEMPROF_KEYS(kind, target, file, line, change, saves_bytes, saves_range, basis, effect, condition, peak_bytes,
                   verified, update_error, time_ratio)

    Effect conditional_effect = Effect::kTraining;  // Holds if `condition` does, and so for the patch.
    std::vector<EditEntry> edits;
    std::optional<double> step_seconds;  // In its rehearsal, on a real device.
    bool is_rehearsed = false;
    TFMEMPROF_DETAILS(conditional_effect, edits, step_seconds, is_rehearsed)
};

// What a patch needs to know of the job.
struct SourceFacts {
    OptionalText directory;
    OptionalText command;
    OptionalText keras;              // "keras 3.16.0" or "tf_keras 2.22.0"
    std::vector<std::string> files;  // The user's that ran.
    TFMEMPROF_DETAILS(directory, command, keras, files)
};

// What `advise` builds on, for one device.
struct Prospects {
    std::string device;
    uint64_t batch = 0;
    BatchCurve curve;
    std::vector<EditEntry> batch_edits;
    std::vector<RemedyEntry> untold;  // Only a rehearsal can judge them.
};

struct RemedySummary {
    std::vector<RemedyEntry> ranked;  // The largest saving first.
    std::vector<Prospects> prospects;
};

RemedySummary summarize_remedies(Attributor& attributor, const Recording& recording,
                                 const std::vector<Finding>& findings);
SourceFacts source_facts(const Catalog& catalog);

}  // namespace tfmemprof
