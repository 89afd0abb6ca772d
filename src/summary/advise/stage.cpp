#include "summary/advise/stage.h"

#include <algorithm>

#include "capture/reader.h"

namespace tfmemprof {
namespace {

Outcome outcome_of(const Summary& summary, const std::string& device, const std::string& last_words) {
    Outcome outcome{.has_run_out = summary.verdicts.out_of_memory,
                    .has_steps = summary.steps.has_value(),
                    .step_seconds = summary.simulation ? std::nullopt : summary.step_seconds,
                    .sources = summary.sources};
    if (summary.status != Status::kCompleted && !outcome.has_run_out)
        outcome.failure = last_words.empty() ? "it ended without a word" : last_words;
    if (summary.sampled_because) outcome.failure = "it was only sampled, because " + *summary.sampled_because;
    if (const auto& simulation = summary.simulation) {
        outcome.doubts = simulation->doubts;
        std::ranges::copy(simulation->skipped_work, std::back_inserter(outcome.doubts));
        outcome.may_understate = !simulation->understatements.empty() || !simulation->skipped_work.empty();
    }
    if (summary.devices.empty()) return outcome;

    outcome.device = device.empty() ? summary.devices[summary.main_device].device : device;
    const auto found = std::ranges::find(summary.devices, outcome.device, &DeviceSummary::device);
    if (found != summary.devices.end()) {
        outcome.peak = found->need();
        outcome.limit = found->limit_bytes;
        for (const TensorEntry& row : found->at_peak) outcome.rounding += row.rounding_bytes;
    }
    std::ranges::copy_if(summary.remedies, std::back_inserter(outcome.remedies),
                         [&](const RemedyEntry& remedy) { return remedy.target == outcome.device; });
    const auto prospects = std::ranges::find(summary.prospects, outcome.device, &Prospects::device);
    if (prospects != summary.prospects.end()) outcome.prospects = *prospects;
    return outcome;
}

}  // namespace

double Outcome::predict(uint64_t measured_batch, uint64_t batch) const {
    if (prospects.batch == 0 || measured_batch == 0) return static_cast<double>(peak);
    // A replica's tensors have only its share of the batch.
    const uint64_t seen = std::max<uint64_t>(1, batch * prospects.batch / measured_batch);
    // How the pool rounded these blocks says nothing of much larger ones.
    const Bytes base = batch >= 3 * measured_batch ? peak - std::min(peak, rounding) : peak;
    return static_cast<double>(base) + prospects.curve.at(seen) - prospects.curve.at(prospects.batch);
}

Outcome Stage::run(const Trial& trial) {
    ++used_;
    const auto [capture, last_words] = stagehand_.rehearse(trial);
    return outcome_of(summarize(read_capture(capture)), first_.device, last_words);
}

const Outcome& Stage::open() {
    return first_ = run({.purpose = "the job as it is", .batch = request_.batch});
}

Outcome Stage::rehearse(std::string purpose, std::vector<EditEntry> edits, uint64_t batch, bool has_room) {
    constexpr Bytes kLargestCard = Bytes{256} << 30U;
    Trial trial{.purpose = std::move(purpose), .edits = with_batch(std::move(edits), batch)};
    if (request_.batch) trial.batch = batch == 0 ? this->batch() : batch;
    // The update that follows the last of the accumulated batches has to be among the steps.
    for (const EditEntry& edit : trial.edits)
        trial.steps = std::max(trial.steps, edit.kind == EditKind::kAccumulate ? edit.new_value + 1 : 0);
    if (has_room && request_.is_simulated && first_.has_run_out) trial.card_bytes = kLargestCard;
    return run(trial);
}

std::vector<EditEntry> Stage::with_batch(std::vector<EditEntry> edits, uint64_t batch) const {
    std::erase_if(edits, [](const EditEntry& edit) { return is_batch_edit(edit.kind); });
    if (request_.batch || batch == 0 || batch == this->batch()) return edits;
    for (const EditEntry& edit : first_.prospects.batch_edits) edits.emplace_back(edit).new_value = batch;
    return edits;
}

bool Stage::can_patch(std::vector<EditEntry> edits, uint64_t batch) const {
    if (batch != 0 && this->batch() == 0) return false;
    edits = with_batch(std::move(edits), batch);
    return edits.empty() ? batch != 0 && request_.batch : stagehand_.can_patch(first_.sources, edits);
}

std::optional<Bytes> Stage::room() const {
    // The pool on a CPU has a limit that nobody chose, unless the job has met it.
    const bool has_limit = first_.limit && (first_.has_run_out || !first_.device.starts_with("/CPU"));
    if (!has_limit) return request_.memory;
    return std::min(*first_.limit, request_.memory.value_or(*first_.limit));
}

std::optional<Bytes> Stage::get_target_bytes() const {
    const std::optional<Bytes> limit = room();
    if (!limit || !request_.is_simulated) return limit;
    return static_cast<Bytes>(static_cast<double>(*limit) * kMaxFittingFraction);
}

}  // namespace tfmemprof
