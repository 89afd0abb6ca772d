// The program's own unit of repeated work, by which a part grows.
#include "diagnosis/locate/locator.h"

namespace tfmemprof {
namespace {

// What the program calls one round of whatever the line runs in.
std::string name_of_round(const Catalog& catalog, const Source& source) {
    const std::vector<FrameId>& stack = source.who->stack;
    for (auto id = stack.rbegin(); id != stack.rend(); ++id) {
        const Frame& frame = catalog[*id];
        if (frame.nesting != Nesting::kInLoop) continue;
        const std::string& variable = catalog[frame.loop_variable];
        constexpr std::array<std::string_view, 6> kCounters{"idx", "index", "num", "number", "count", "start"};
        if (variable.size() > 2 && !variable.starts_with('_') && std::ranges::count(kCounters, variable) == 0)
            return variable;
        return id == stack.rbegin() ? "round of the loop" : "call of " + catalog[catalog[*std::prev(id)].function];
    }
    const std::string& function = stack.empty() ? catalog[StringId{}] : catalog[catalog[stack.back()].function];
    return function.empty() || function.starts_with('<') ? "run of the line" : "call of " + function;
}

bool is_loop_variable(const std::string& round) {
    return round.find(' ') == std::string::npos;
}

// Where each cycle makes one thing that is counted.
std::optional<Cycle> cycle_by_what_is_made(const Locator& locator, const Part& part, const Source& source) {
    const bool are_workers = part.holding.by == HeldBy::kThreads || part.holding.by == HeldBy::kProcesses;
    if (are_workers && part.holding.count >= 3)
        return Cycle{part.holding.by == HeldBy::kThreads ? "thread" : "process", part.holding.count};
    if (const Repetition* opened = part.repeats(Activity::kSession)) return Cycle{"session", opened->count};
    if (const Repetition* models = part.repeats(Activity::kModel)) {
        const std::string round = name_of_round(locator.catalog, source);
        return Cycle{is_loop_variable(round) ? round : "model", models->count};
    }
    const std::string_view keras_call = locator.origins.keras_call(source.origin.place);
    // One line may predict and another fit. The rate is that of the line to edit.
    const auto own = std::ranges::find(part.repetitions, part.line.id, [](const Repetition& of) { return of.line.id; });
    if (own != part.repetitions.end() && !own->keras_call.empty() && own->keras_call != keras_call) {
        if (const uint64_t all = locator.partition.calls_of(own->keras_call); all >= 3)
            return Cycle{"call of " + own->keras_call, all};
    }
    const uint64_t calls = keras_call.empty() ? 0 : locator.partition.calls_under(source, keras_call);
    if (calls >= 3 && (!part.repetitions.empty() || part.contents.count < 2 * calls))
        return Cycle{"call of " + std::string(keras_call), calls};
    if (part.holding.by == HeldBy::kStage && part.contents.count >= 3) return Cycle{"element", part.contents.count};
    return std::nullopt;
}

// 0 if nothing tells.
uint64_t runs_of_its_line(const Part& part) {
    if (const Repetition* loads = part.repeats(Activity::kLoad)) return loads->rounds;
    if (part.repeats(Activity::kProfiler) != nullptr) return 0;
    if (!part.repetitions.empty()) {
        const auto at_its_line =
            std::ranges::find(part.repetitions, part.line.id, [](const Repetition& of) { return of.line.id; });
        return at_its_line == part.repetitions.end() ? 0 : at_its_line->rounds;
    }
    const bool blocks_tell = part.contents.count * part.contents.each * 2 >= part.bytes;
    if (blocks_tell || part.holding.by != HeldBy::kName) return part.contents.count;
    return part.holding.is_count_stale ? 0 : part.holding.count;
}

}  // namespace

std::optional<Cycle> cycle_of(const Locator& locator, const Part& part, const Source& source, const GrowthRate& rate) {
    if (auto cycle = cycle_by_what_is_made(locator, part, source)) return cycle;
    const uint64_t count = runs_of_its_line(part);
    const auto is_about = [&](uint64_t other) { return count * 5 >= other * 4 && count * 4 <= other * 5; };
    const uint64_t epochs = locator.partition.calls_of("epoch");
    const bool is_in_epochs = locator.origins.passes(source.origin.place, "keras/", "on_epoch_end");
    const std::string round = name_of_round(locator.catalog, source);
    // The loop's own variable is a better name than "epoch" or "step".
    if (epochs >= 3 && (is_in_epochs || (is_about(epochs) && !is_loop_variable(round)))) return Cycle{"epoch", epochs};
    if (const Repetition* compiled = part.repeats(Activity::kKerasCompile))
        return Cycle{"call of compile", compiled->count};
    if (count >= 3 && (!is_about(rate.all_steps) || is_loop_variable(round))) return Cycle{round, count};
    if (rate.counted_steps >= 3) return Cycle{"step", count >= 3 ? count : rate.counted_steps};
    return std::nullopt;
}

}  // namespace tfmemprof
