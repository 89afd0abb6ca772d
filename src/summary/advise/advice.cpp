#include "summary/advise/advice.h"

#include <algorithm>

#include "summary/advise/recipe.h"

namespace tfmemprof {
namespace {

class Adviser {
public:
    Adviser(const AdviceRequest& request, const Stagehand& stagehand) : stage_(request, stagehand) {}

    Advice advise() {
        const Outcome first = stage_.open();
        refuse_without_figures(first);
        advice_ = {.target = first.device,
                   .peak_bytes = first.peak,
                   .memory_bytes = stage_.room(),
                   .step_seconds = first.step_seconds,
                   .notes = first.doubts,
                   .sources = first.sources,
                   .is_simulated = stage_.is_simulated()};
        if (stage_.room() || first.has_run_out) advice_.fits = stage_.fits(first);
        find_whole_step(first);
        advice_.batch = unless_zero(stage_.batch());
        if (reference_.is_whole()) {
            measure_remedies();
            if (const std::optional<Bytes> target = stage_.get_target_bytes()) make_it_fit(*target);
        } else {
            advice_.peak_basis = "at least";
            advice_.remedies = first.remedies;
        }
        withdraw_uncertain_fit(first);
        std::ranges::stable_sort(advice_.remedies, std::greater(), &RemedyEntry::saves_bytes);
        advice_.rehearsals = stage_.used();
        return std::move(advice_);
    }

private:
    static void refuse_without_figures(const Outcome& first) {
        if (!first.failure.empty())
            throw AdviceError("the job fails as it is, and not from lack of memory: " + first.failure +
                              ". Fix that first; `tfmemprof run` shows all that it prints");
        if (first.device.empty() || (!first.has_steps && !first.has_run_out))
            throw AdviceError(
                "the job ran no step: no batch of Keras's, no update of an optimizer and no call of a tf.function. "
                "There is nothing to rehearse; `tfmemprof run` gives its peak, and remedies by replay");
    }

    void withdraw_uncertain_fit(const Outcome& first) {
        const bool is_marginal = advice_.fits == false && first.is_whole() && first.peak <= stage_.room().value_or(0);
        if (is_marginal)
            advice_.notes.emplace_back("The job is within a tenth of the limit, so a real GPU may run out.");
        if (is_marginal || (advice_.fits == true && first.may_understate)) advice_.fits.reset();
        if (first.may_understate || reference_.may_understate)
            advice_.notes.emplace_back(
                "These results cover only the steps that ran. `tfmemprof run --gpu` simulates the whole program.");
    }

    // A job that ran out has shown only a part of its step.
    void find_whole_step(const Outcome& first) {
        reference_ = first;
        if (first.has_run_out && stage_.is_simulated()) {
            reference_ = stage_.rehearse("the job on a card with room for it", {}, 0, true);
            if (reference_.is_whole()) stage_.take_batch_from(reference_);
        }
        reference_batch_ = stage_.batch();
        batches_.tried[std::max<uint64_t>(reference_batch_, 1)] = reference_;
        while (reference_.has_run_out && reference_batch_ > 1 && stage_.left() > Stage::kMostRehearsals / 2 &&
               stage_.can_patch({}, 1)) {
            reference_batch_ = std::max<uint64_t>(1, reference_batch_ / 4);
            reference_ = stage_.rehearse("a batch of " + words::number(reference_batch_), {}, reference_batch_, false);
            batches_.tried[reference_batch_] = reference_;
        }
        if (!reference_.is_whole()) {
            advice_.notes.push_back(
                reference_.failure.empty()
                    ? "No whole step could be rehearsed. Try `--gpu` with a large card, or a machine with more memory."
                    : "No whole step could be rehearsed: " + reference_.failure);
            return;
        }
        advice_.peak_bytes = std::max(first.peak, at_own_batch(reference_, reference_batch_));
        if (reference_batch_ != stage_.batch()) advice_.peak_basis = "replayed";
    }

    Bytes at_own_batch(const Outcome& outcome, uint64_t batch) const {
        return static_cast<Bytes>(outcome.predict(batch, stage_.batch()));
    }

    // For a step with the job's own batch size.
    std::optional<double> compute_time_ratio(std::optional<double> step_seconds) const {
        if (!step_seconds || !advice_.step_seconds || *advice_.step_seconds <= 0) return std::nullopt;
        return *step_seconds / *advice_.step_seconds;
    }

    // The remedies of a smaller batch's rehearsal, put in terms of the job's own.
    uint64_t batch_for(RemedyEntry& remedy) const {
        const auto accumulation = std::ranges::find(remedy.edits, EditKind::kAccumulate, &EditEntry::kind);
        if (accumulation == remedy.edits.end() && remedy.kind != "smaller_batch") return reference_batch_;
        const uint64_t parts = accumulation == remedy.edits.end() ? 2 : accumulation->new_value;
        const uint64_t batch = std::max<uint64_t>(1, stage_.batch() / parts);
        remedy.change = accumulation == remedy.edits.end() ? words::smaller_batch(stage_.batch(), batch)
                                                           : words::accumulation(parts, batch);
        remedy.edits = stage_.with_batch(remedy.edits, batch);
        return batch;
    }

    void measure_remedies() {
        // What is left is for the largest batch and the recipe.
        const uint64_t spare = !stage_.room() ? 0 : advice_.fits == true ? 4 : 5;
        std::vector<RemedyEntry> promising = reference_.remedies;
        promising.insert(promising.end(), reference_.prospects.untold.begin(), reference_.prospects.untold.end());
        for (RemedyEntry& remedy : promising) {
            const bool changes_batch = std::ranges::any_of(remedy.edits, is_batch_edit, &EditEntry::kind);
            const uint64_t batch = batch_for(remedy);
            remedy.peak_bytes = advice_.peak_bytes;
            if (stage_.left() > spare && stage_.can_patch(remedy.edits, changes_batch ? batch : 0)) {
                measure(remedy, batch, changes_batch);
            } else if (remedy.saves_bytes > 0 && reference_batch_ == stage_.batch()) {
                advice_.remedies.push_back(remedy);
            }
        }
    }

    void measure(RemedyEntry& remedy, uint64_t wanted, bool changes_batch) {
        const uint64_t batch = std::min(wanted, reference_batch_);
        const bool is_batch_alone = remedy.kind == "smaller_batch";
        const Outcome outcome = is_batch_alone && batches_.tried.contains(batch)
                                    ? batches_.tried[batch]
                                    : stage_.rehearse(remedy.kind, remedy.edits, batch, true);
        if (!outcome.is_whole())
            return advice_.dropped.push_back({remedy.kind, outcome.has_run_out
                                                               ? "the job runs out of memory with it"
                                                               : "the job fails with it: " + outcome.failure});
        if (is_batch_alone) batches_.tried[batch] = outcome;
        const uint64_t judged = changes_batch ? wanted : stage_.batch();
        const auto peak = static_cast<Bytes>(outcome.predict(batch, judged));
        if (peak + (advice_.peak_bytes / 100) >= advice_.peak_bytes)
            return advice_.dropped.push_back({remedy.kind, "the peak is " + words::size(peak) + " with it"});
        remedy.saves_bytes = advice_.peak_bytes - peak;
        remedy.saves_range = {remedy.saves_bytes, remedy.saves_bytes};
        remedy.basis = reference_batch_ == stage_.batch() ? "measured" : "replayed";
        remedy.step_seconds = batch == judged ? outcome.step_seconds : std::nullopt;
        if (!changes_batch) remedy.time_ratio = compute_time_ratio(remedy.step_seconds);
        remedy.is_rehearsed = true;
        // A dry run cannot show that values stay finite and close in 16 bits, so that edit only measures the saving.
        const bool is_measurement_only = std::ranges::count(remedy.edits, EditKind::kPrecision, &EditEntry::kind) > 0;
        if (is_measurement_only) remedy.edits.clear();
        advice_.remedies.push_back(remedy);
        if (!is_batch_alone && !is_measurement_only)
            measured_.push_back({remedy, batch, outcome, stage_.is_simulated() && advice_.fits == false});
    }

    void make_it_fit(Bytes room) {
        const uint64_t spare = advice_.fits == true ? 0 : 2;
        if (stage_.can_patch({}, stage_.batch() + 1)) {
            find_largest_batch(stage_, room, spare, batches_);
        } else {
            batches_.note =
                "The source has no batch size that can safely be changed. To get the largest one, pass it to the job "
                "as {batch}, with --batch.";
        }
        if (advice_.fits == false) advice_.recipe = find_recipe(stage_, room, measured_, batches_);
        if (advice_.recipe && advice_.recipe->batch == advice_.batch)
            advice_.recipe->time_ratio = compute_time_ratio(advice_.recipe->step_seconds);
        if (batches_.was_cut_short) find_largest_batch(stage_, room, 0, batches_);
        advice_.largest_batch = batches_.largest;
        if (!batches_.note.empty()) advice_.notes.push_back(batches_.note);
    }

    Stage stage_;
    Advice advice_;
    Outcome reference_;  // The job with no remedy, but with the room or the batch that lets it finish.
    uint64_t reference_batch_ = 0;
    BatchSearch batches_;
    std::vector<Measured> measured_;
};

}  // namespace

Advice advise(const AdviceRequest& request, const Stagehand& stagehand) {
    return Adviser(request, stagehand).advise();
}

}  // namespace tfmemprof
