// Runs the rehearsals of one `advise`, within their budget, and says what each showed.
#pragma once

#include "summary/advise/advice.h"

namespace tfmemprof {

struct Outcome {
    bool has_run_out = false;
    std::string failure;  // Why it failed for another reason. Then the figures mean nothing.
    bool has_steps = false;
    std::string device;
    Bytes peak = 0;      // What it needs, or at least needs if it ran out.
    Bytes rounding = 0;  // The part of that which no op asked for.
    std::optional<Bytes> limit;
    std::optional<double> step_seconds;
    std::vector<RemedyEntry> remedies;
    Prospects prospects;
    SourceFacts sources;
    std::vector<std::string> doubts;
    bool may_understate = false;  // The simulation skipped work, or lacked a value.

    bool is_whole() const { return failure.empty() && !has_run_out; }
    // At another batch, by replay, and so that it agrees with what was measured.
    double predict(uint64_t measured_batch, uint64_t batch) const;
};

class Stage {
public:
    static constexpr uint64_t kMostRehearsals = 12;

    Stage(const AdviceRequest& request, const Stagehand& stagehand) : request_(request), stagehand_(stagehand) {}

    // The job as it is. All others are judged on the same device.
    const Outcome& open();
    // `batch` is 0 for the job's own. With `has_room`, a simulated card is made large enough.
    Outcome rehearse(std::string purpose, std::vector<EditEntry> edits, uint64_t batch, bool has_room);

    bool can_patch(std::vector<EditEntry> edits, uint64_t batch) const;
    // The edits, with those that set the batch unless the job's arguments do.
    std::vector<EditEntry> with_batch(std::vector<EditEntry> edits, uint64_t batch) const;

    uint64_t batch() const { return request_.batch.value_or(first_.prospects.batch); }
    std::optional<Bytes> room() const;
    // What a batch or a recipe must stay within: `room`, less the margin of a simulated GPU.
    std::optional<Bytes> get_target_bytes() const;
    bool fits(const Outcome& outcome) const {
        return outcome.is_whole() && outcome.peak <= get_target_bytes().value_or(outcome.peak);
    }
    bool is_simulated() const { return request_.is_simulated; }
    uint64_t used() const { return used_; }
    uint64_t left() const { return kMostRehearsals - used_; }
    void take_batch_from(const Outcome& whole) { first_.prospects = whole.prospects; }

private:
    Outcome run(const Trial& trial);

    const AdviceRequest& request_;
    const Stagehand& stagehand_;
    Outcome first_;
    uint64_t used_ = 0;
};

}  // namespace tfmemprof
