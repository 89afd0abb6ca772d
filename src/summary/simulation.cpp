#include "summary/simulation.h"

#include <algorithm>

#include "diagnosis/words.h"
#include "simulator/installed_cards.h"
#include "summary/summary.h"

namespace tfmemprof {
namespace {

constexpr const char* kCannotTell = "Cannot tell whether it fits ";

std::string cards_in_words(const std::vector<simulator::Card>& cards) {
    std::vector<std::string> names = each_of(cards, [](const simulator::Card& card) {
        return card.is_given_by_size() ? words::size(card.total_bytes) : std::string(card.model->name);
    });
    if (names.size() == 1) return (cards[0].is_given_by_size() ? "a simulated card of " : "a simulated ") + names[0];
    const bool are_alike = std::ranges::count(names, names[0]) == std::ssize(names);
    return words::number(names.size()) + " simulated cards (" + (are_alike ? names[0] : words::listed(names)) + ")";
}

std::string what_was_decided(Doubt doubt, const Attribution& found) {
    if (doubt == Doubt::kCompiledBranch) return "A branch or a loop in the compiled function called";
    if (found.op.empty()) return doubt == Doubt::kShape ? "A size or an index" : "A branch or a loop";
    if (doubt == Doubt::kBranch) {
        // TensorFlow takes both apart into ops that no user knows, but their nodes keep the name.
        const bool is_loop =
            found.op.ends_with("While") || found.node.rfind("while") + 1 > found.node.rfind("cond") + 1;
        return is_loop ? "The number of turns of While" : "The branch that If takes";
    }
    if (found.op == "XlaLaunch") return "A size in the compiled function called";
    return "The size of what " + std::string(found.op) + " gives";
}

constexpr const char* kStepLimitAdvice =
    " A longer --timeout or `--steps all` simulates that, and `--steps N` limits the question to N steps.";

bool is_skip(Doubt doubt) {
    return doubt == Doubt::kSkippedBatches || doubt == Doubt::kSkippedEpochs || doubt == Doubt::kSkippedProgram;
}

std::string format_uncertainty(Attributor& attributor, Doubt doubt, OriginId origin) {
    const Attribution& found = attributor.of(origin);
    const FrameId line = found.running_line();
    const std::string where = is_set(line) ? " at " + words::place(attributor.catalog(), line) : "";
    switch (doubt) {
        case Doubt::kUnmodelledCall:
            return "The simulation does not model " + std::string(found.op) + (where.empty() ? "" : ", called") +
                   where + ".";
        case Doubt::kSkippedBatches: return "Later batches" + where + " were skipped, and may need more memory.";
        case Doubt::kSkippedEpochs: return "Later epochs" + where + " did not run, and may need more memory.";
        case Doubt::kSkippedProgram:
            return "The job was stopped" + where + ", so its later steps and code did not run.";
        default:
            return what_was_decided(doubt, found) + where + " depends on a value that only a real GPU would compute." +
                   (doubt == Doubt::kCompiledBranch ? " XLA plans its memory for every path, so the figure holds."
                                                    : "");
    }
}

void add_once(std::vector<std::string>& sentences, const std::string& sentence) {
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(sentence);
}

// Returns whether the job may need less memory than was simulated.
bool add_uncertainties(SimulationSummary& simulation, Attributor& attributor, const Recording& recording) {
    const Catalog& catalog = recording.catalog;
    const auto add_understatement = [&](const std::string& sentence) {
        add_once(simulation.doubts, sentence);
        add_once(simulation.understatements, sentence);
    };
    if (const std::string_view framework = catalog.property("other_framework"); !framework.empty())
        add_understatement("The job uses " + std::string(framework) + ", whose GPU memory is not measured.");
    const std::string_view step_limit = catalog.property("step_limit");
    if (step_limit.empty() && !catalog.property("cut_to_steps").empty())
        add_understatement("A step limit left work out, and the capture does not say which.");
    if (recording.process.observations.size() >= Observations::kCapacity)
        add_understatement("The capture's table of evidence is full, so an uncertainty may be missing.");
    bool may_overstate = false;
    for (const Observation& seen : recording.process.observations) {
        const auto* name = std::ranges::find(kDoubtNames, catalog[seen.detail]);
        if (seen.kind != ObservationKind::kDoubt || name == kDoubtNames.end()) continue;
        const auto doubt = static_cast<Doubt>(name - kDoubtNames.begin());
        const std::string sentence = format_uncertainty(attributor, doubt, seen.origin);
        if (doubt == Doubt::kCompiledBranch) {
            add_once(simulation.doubts, sentence);
        } else if (is_skip(doubt) && step_limit == "explicit") {
            add_once(simulation.skipped_work, sentence);
        } else {
            add_understatement(is_skip(doubt) ? sentence + kStepLimitAdvice : sentence);
        }
        // An unknown count is 0, so it can only have made the job smaller. A wrong branch can go either way.
        may_overstate = may_overstate || doubt == Doubt::kBranch;
    }
    return may_overstate;
}

// Why a run without an out-of-memory proves nothing; empty if it does.
std::string_view missing_proof(const Recording& recording, const Summary& summary, bool has_used_card) {
    const auto is_fit = [&](const Observation& seen) {
        return seen.kind == ObservationKind::kCall && recording.catalog[seen.subject] == "fit";
    };
    if (summary.status == Status::kRunning) return "The job is still running.";
    if (summary.status != Status::kCompleted && !has_used_card) return "The job failed before it used the GPU.";
    if (summary.status != Status::kCompleted)
        return "The job failed, and not from lack of GPU memory. If it runs on a real GPU, an unknown value may be the "
               "cause.";
    if (recording.is_partial || summary.sampled_because) return "Not every allocation was recorded.";
    if (!has_used_card)
        return "This process put nothing on the card. It may hide it with CUDA_VISIBLE_DEVICES or set_visible_devices, "
               "or leave its work to a child.";
    if (summary.phases_seen.empty()) return "No step ran.";
    const bool has_trained = std::ranges::count(summary.phases_seen, "training", &PhaseEntry::name) > 0;
    return std::ranges::any_of(recording.process.observations, is_fit) && !has_trained ? "fit ran no training step."
                                                                                       : "";
}

std::string argument_for(const std::vector<simulator::Card>& cards) {
    std::string text;
    for (const simulator::Card& card : cards) {
        const bool is_in_gib = card.total_bytes % (1024 * kMiB) == 0;
        const std::string size =
            std::to_string(card.total_bytes / kMiB / (is_in_gib ? 1024 : 1)) + (is_in_gib ? "GiB" : "MiB");
        text += (text.empty() ? "" : ",") + (card.is_given_by_size() ? size : std::string(card.model->key));
    }
    return text;
}

}  // namespace

std::optional<SimulationSummary> summarize_simulation(Attributor& attributor, const Recording& recording,
                                                      const Summary& summary) {
    const std::vector<simulator::Card> cards = simulator::parse_cards(recording.catalog.property("simulated_cards"));
    if (cards.empty()) return std::nullopt;
    SimulationSummary simulation{.cards = each_of(cards, [](const simulator::Card& card) {
                                     return CardEntry{std::string(card.model->key), card.total_bytes,
                                                      std::string(card.model->name)};
                                 })};
    simulation.cards_argument = argument_for(cards);
    bool has_run_out = false;
    bool is_close = false;
    for (const DeviceSummary& device : summary.devices) {
        if (!device.device.starts_with("/GPU") || device.need() == 0) continue;
        const Bytes room =
            device.limit_bytes.value_or(std::ranges::min(each_of(cards, std::mem_fn(&simulator::Card::free_bytes))));
        const double share = static_cast<double>(device.need()) / static_cast<double>(room);
        has_run_out = has_run_out || device.out_of_memory;
        is_close = is_close || share > kMaxFittingFraction;
        simulation.grounds.push_back(device.device + " needs at least " + words::size(device.need()) + " of the " +
                                     words::size(room) + " that TensorFlow may use" +
                                     (device.out_of_memory ? ", and ran out." : " (" + words::percent(share) + ")."));
    }

    simulation.has_used_gpu = !simulation.grounds.empty();
    simulation.gpu_description = cards_in_words(cards);
    const bool may_overstate = add_uncertainties(simulation, attributor, recording);
    const std::string_view missing = missing_proof(recording, summary, simulation.has_used_gpu);
    if (!has_run_out && !missing.empty()) add_once(simulation.doubts, std::string(missing));
    simulation.close = !has_run_out && is_close;
    if (has_run_out ? !may_overstate : missing.empty() && simulation.understatements.empty() && !is_close)
        simulation.fits = !has_run_out;

    const char* answer = simulation.fits    ? (has_run_out ? "Does not fit " : "Fits ")
                         : simulation.close ? "Close: it may not fit "
                                            : kCannotTell;
    const bool is_narrowed = simulation.fits == true && !simulation.skipped_work.empty() && summary.cut_to_steps;
    simulation.verdict =
        answer + simulation.gpu_description +
        (is_narrowed ? " in the first " + words::counted(*summary.cut_to_steps, "step") + " of each loop." : ".");
    if (!summary.phases_seen.empty()) {
        const auto phase = [](const PhaseEntry& seen) {
            return seen.name + " (" + words::counted(seen.steps, "step") + ")";
        };
        simulation.grounds.push_back("It saw " + words::listed(each_of(summary.phases_seen, phase)) + ".");
    }
    if (is_narrowed) std::ranges::copy(simulation.skipped_work, std::back_inserter(simulation.grounds));
    if (simulation.close)
        simulation.grounds.emplace_back("A real GPU also needs room for workspaces and fragmentation.");
    return simulation;
}

void SimulationSummary::withdraw_fit(const std::string& uncertainty) {
    if (fits == false) return;
    add_once(doubts, uncertainty);
    if (fits) verdict = kCannotTell + gpu_description + ".";
    fits.reset();
}

void JobVerdict::add_process(const std::string& name, const std::optional<SimulationSummary>& simulation) {
    if (!simulation) return;
    if (simulation->has_used_gpu) gpu_users_.push_back(name);
    for (const std::string& sentence : simulation->understatements) add_once(uncertainties_, sentence);
    if (simulation->has_used_gpu && simulation->fits != true && simulation->understatements.empty())
        uncertainties_.push_back(name + " was not found to fit.");
}

void JobVerdict::apply(std::optional<SimulationSummary>& shown, bool has_completed) const {
    if (!shown || shown->fits != true) return;
    for (const std::string& sentence : uncertainties_) shown->withdraw_fit(sentence);
    if (!has_completed) shown->withdraw_fit("The job's first process did not complete.");
    if (gpu_users_.size() > 1)
        shown->withdraw_fit(words::listed(gpu_users_) +
                            " each used simulated GPUs of their own, so the result does not hold if they share one.");
}

}  // namespace tfmemprof
