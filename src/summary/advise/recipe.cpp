#include "summary/advise/recipe.h"

#include <algorithm>

namespace tfmemprof {
namespace {

constexpr uint64_t kMostAccumulated = 64;

struct Candidate {
    std::vector<const Measured*> parts;
    uint64_t batch = 0;
    uint64_t accumulated = 1;
    double peak = 0;
    double harshness = 0;
};

bool accumulates(const Measured& part) {
    return part.remedy.kind == "gradient_accumulation";
}

// What a change does to the results counts far more than the time that it costs, or the size of its patch.
double harshness_of(const RemedyEntry& remedy) {
    constexpr std::array kOfEffect{1.0, 10.0, 100.0};
    const double of_kind = remedy.kind == "lighter_optimizer" ? 400 : remedy.kind == "recompute" ? 2 : 0;
    return kOfEffect.at(static_cast<size_t>(remedy.conditional_effect)) + of_kind;
}

class Candidates {
public:
    Candidates(const Stage& stage, const std::vector<Measured>& measured, const BatchSearch& batches, double aim)
        : stage_(stage), batches_(batches), aim_(aim), can_shrink_(stage.batch() > 1 && stage.can_patch({}, 1)) {
        for (size_t chosen = 0; chosen < size_t{1} << measured.size(); ++chosen) {
            Candidate candidate{.batch = stage.batch()};
            for (size_t at = 0; at < measured.size(); ++at) {
                if ((chosen >> at & 1U) == 0) continue;
                candidate.parts.push_back(&measured[at]);
                candidate.harshness += harshness_of(measured[at].remedy);
            }
            std::ranges::any_of(candidate.parts, [](const Measured* part) { return accumulates(*part); })
                ? add_accumulating(candidate)
                : add_plain(candidate);
        }
        std::ranges::stable_sort(all, {}, [](const Candidate& of) { return std::pair(of.harshness, of.peak); });
    }

    std::vector<Candidate> all;  // The mildest first.

private:
    // Each remedy is taken to leave the same share of the peak as it does alone.
    bool fits(Candidate& candidate) const {
        const double plain = batches_.predict(std::max<uint64_t>(candidate.batch, 1));
        candidate.peak = plain;
        for (const Measured* part : candidate.parts)
            candidate.peak *= part->outcome.predict(part->batch, candidate.batch) / plain;
        return candidate.peak <= aim_;
    }

    void add_accumulating(Candidate candidate) {
        for (candidate.accumulated = 2; candidate.accumulated <= kMostAccumulated; ++candidate.accumulated) {
            candidate.batch = stage_.batch() / candidate.accumulated;
            if (stage_.batch() % candidate.accumulated != 0 || !fits(candidate)) continue;
            candidate.harshness += static_cast<double>(candidate.accumulated) / 8;
            return all.push_back(candidate);
        }
    }

    void add_plain(Candidate candidate) {
        if (fits(candidate) && !candidate.parts.empty()) return all.push_back(candidate);
        if (!can_shrink_) return;
        while (--candidate.batch > 0 && !fits(candidate)) candidate.batch -= candidate.batch / 64;
        // One that is known to fit needs no rehearsal.
        if (candidate.parts.empty() && batches_.largest)
            candidate.batch = std::min(*batches_.largest, stage_.batch() - 1);
        candidate.harshness += 150 + (static_cast<double>(stage_.batch()) / static_cast<double>(candidate.batch + 1));
        if (candidate.batch > 0) all.push_back(candidate);
    }

    const Stage& stage_;
    const BatchSearch& batches_;
    double aim_;
    bool can_shrink_;
};

Recipe recipe_of(const Stage& stage, const Candidate& candidate) {
    Recipe recipe{.batch = unless_zero(candidate.batch)};
    for (const Measured* part : candidate.parts) {
        recipe.kinds.push_back(part->remedy.kind);
        recipe.effect = std::max(recipe.effect, part->remedy.conditional_effect);
        recipe.changes.push_back(accumulates(*part) ? words::accumulation(candidate.accumulated, candidate.batch)
                                                    : part->remedy.change);
        for (const EditEntry& edit : part->remedy.edits) {
            recipe.edits.push_back(edit);
            if (edit.kind == EditKind::kAccumulate) recipe.edits.back().new_value = candidate.accumulated;
        }
    }
    if (candidate.accumulated == 1 && candidate.batch != stage.batch()) {
        recipe.kinds.emplace_back("smaller_batch");
        recipe.effect = Effect::kTraining;
        recipe.changes.push_back(words::smaller_batch(stage.batch(), candidate.batch));
    }
    // An optimizer is swapped before it is given another argument.
    std::ranges::stable_sort(recipe.edits, {},
                             [](const EditEntry& edit) { return edit.kind == EditKind::kAccumulate; });
    recipe.edits = stage.with_batch(recipe.edits, candidate.batch);
    return recipe;
}

// The rehearsal of this very recipe, if there was one.
const Outcome* known_outcome(const Candidate& candidate, const BatchSearch& batches) {
    if (candidate.parts.empty()) {
        const auto found = batches.tried.find(candidate.batch);
        return found == batches.tried.end() ? nullptr : &found->second;
    }
    const Measured& part = *candidate.parts[0];
    return candidate.parts.size() == 1 && part.batch == candidate.batch && !part.had_room ? &part.outcome : nullptr;
}

}  // namespace

std::optional<Recipe> find_recipe(Stage& stage, Bytes room, const std::vector<Measured>& measured,
                                  const BatchSearch& batches) {
    // A pool has gaps, and the order of a graph's ops varies.
    double aim = static_cast<double>(room) * (stage.is_simulated() ? 0.96 : 0.98);
    std::vector<std::pair<std::vector<const Measured*>, uint64_t>> failed;
    for (bool has_tried = true; has_tried;) {
        has_tried = false;
        for (const Candidate& candidate : Candidates(stage, measured, batches, aim).all) {
            Recipe recipe = recipe_of(stage, candidate);
            const Outcome* known = known_outcome(candidate, batches);
            if (std::ranges::count(failed, std::pair(candidate.parts, candidate.batch)) > 0) continue;
            if (known == nullptr && (stage.left() == 0 || !stage.can_patch(recipe.edits, candidate.batch))) continue;
            const Outcome outcome = known != nullptr ? *known
                                                     : stage.rehearse("the recipe: " + words::listed(recipe.kinds),
                                                                      recipe.edits, candidate.batch, false);
            if (stage.fits(outcome)) {
                recipe.peak_bytes = outcome.peak;
                recipe.step_seconds = outcome.step_seconds;
                return recipe;
            }
            failed.emplace_back(candidate.parts, candidate.batch);
            if (known != nullptr || !outcome.failure.empty()) continue;
            // The others were predicted the same way, so they are likely as far out.
            aim = std::min(
                aim, candidate.peak * std::min(0.95, static_cast<double>(room) / static_cast<double>(outcome.peak)));
            has_tried = true;
            break;
        }
    }
    return std::nullopt;
}

}  // namespace tfmemprof
