// Whether a job fits the simulated cards on which it ran.
#pragma once

#include "analysis/attribution/attribution.h"
#include "ledger/recording.h"
#include "summary/members.h"

namespace tfmemprof {

struct Summary;

// Of a simulated GPU's limit. Above it a result is marginal, as a real GPU also has workspaces and fragmentation.
constexpr double kMaxFittingFraction = 0.9;

struct CardEntry {
    std::string name;  // As `run --gpu` takes it.
    Bytes memory_bytes = 0;
    std::string model;
    TFMEMPROF_KEYS(name, memory_bytes, model)
};

struct SimulationSummary {
    std::vector<CardEntry> cards;
    std::optional<bool> fits;  // None where it cannot be told.
    bool close = false;
    std::vector<std::string> doubts;
    TFMEMPROF_KEYS(cards, fits, close, doubts)

    std::string verdict;               // Such as "Fits a simulated Tesla T4".
    std::vector<std::string> grounds;  // Sentences.
    TFMEMPROF_DETAILS(verdict, grounds)

    std::string cards_argument;   // What `--gpu` was given.
    std::string gpu_description;  // As "a simulated Tesla T4".
    bool has_used_gpu = false;
    // Why this process may need more than was simulated, whether or not it failed.
    std::vector<std::string> understatements;
    // What an explicit step limit left unseen. The verdict is not about that.
    std::vector<std::string> skipped_work;

    // Turns "Fits" into "Cannot tell".
    void withdraw_fit(const std::string& uncertainty);
};

// Gives a job of several processes one verdict, in the simulation of the process that is shown.
class JobVerdict {
public:
    void add_process(const std::string& name, const std::optional<SimulationSummary>& simulation);
    void apply(std::optional<SimulationSummary>& shown, bool has_completed) const;

private:
    std::vector<std::string> gpu_users_;
    std::vector<std::string> uncertainties_;
};

// None unless it was simulated. `summary` has its devices and its phases.
std::optional<SimulationSummary> summarize_simulation(Attributor& attributor, const Recording& recording,
                                                      const Summary& summary);

}  // namespace tfmemprof
