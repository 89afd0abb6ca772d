#include "diagnosis/diagnose.h"

#include <algorithm>

#include "diagnosis/consequences/consequences.h"
#include "diagnosis/locate/locator.h"
#include "diagnosis/remedies/leak_fix.h"

namespace tfmemprof {
namespace {

Verdict verdict_of(const Part& part, const Explanation& explanation) {
    if (part.trend == Trend::kLeak || explanation.levels_off) return Verdict::kLeak;
    const bool is_chore = part.chore != Chore::kNone && explanation.strength == Strength::kFacts;
    return part.trend == Trend::kBounded || is_chore ? Verdict::kNote : Verdict::kPeak;
}

std::string memory_in(const Part& part, const Catalog& catalog) {
    if (part.holding.by == HeldBy::kMalloc) return "kept by malloc";
    if (!part.contents.is_unsampled || part.contents.memory != Memory::kNative)
        return std::string(name_of(part.contents.memory));
    return catalog.is_sampled() ? "tensors, native heap and NumPy arrays" : "native heap and NumPy arrays";
}

void add_facts(std::vector<Evidence>& evidence, const Part& part, const Catalog& catalog) {
    const auto add_text = [&](std::string_view name, const std::string& text) {
        if (!text.empty()) evidence.push_back({name, text});
    };
    const Holding& holding = part.holding;
    if (part.made_at) add_text("made_at", part.made_at.place);
    add_text("library_call", part.call.callback.empty() ? part.call.name : part.call.callback);
    if (holding.by == HeldBy::kName) {
        add_text("holder", holding.path);
        evidence.push_back({"held_count", holding.count});
        evidence.push_back({"held_count_is_lower_bound", holding.is_count_stale});
        std::string kinds;
        for (const PathLink& link : holding.links) kinds.append(kinds.empty() ? "" : ", ").append(name_of(link.kind));
        add_text("holder_links", kinds);
    }
    if (holding.bound > 0) evidence.push_back({"bound", holding.bound});
    add_text("memory", memory_in(part, catalog));
    evidence.push_back(
        {"estimate", part.is_estimate || (catalog.is_sampled() && part.contents.memory != Memory::kTensors)});
}

// One holder, or one outsize weight, gives one finding: its growth, or else its largest part of a peak.
bool is_said_by_another(const Part& part, const Parts& parts) {
    const auto weight = [](const Part& of) { return std::tuple(of.grows(), of.trend == Trend::kPeak, of.bytes); };
    const auto says_it = [&](const auto& entry) {
        const Part& other = entry.second;
        const bool has_same_holder = part.holding.by == HeldBy::kName && other.holding.path == part.holding.path;
        const bool has_same_weight = !part.weight_layer.empty() && other.weight_layer == part.weight_layer;
        return other.is_notable && (has_same_holder || has_same_weight) && weight(other) > weight(part);
    };
    return !part.grows() && std::ranges::any_of(parts, says_it);
}

Finding finding_of(const Part& part, Explanation explanation, const Catalog& catalog) {
    Finding finding{.verdict = verdict_of(part, explanation),
                    .kind = explanation.kind,
                    .severity = Severity::kMedium,
                    .bytes = part.bytes,
                    .line = explanation.line ? explanation.line.id : part.line.id,
                    .description = std::move(explanation.description),
                    .recommendation = std::move(explanation.recommendation),
                    .evidence = std::move(explanation.evidence),
                    .has_mechanism = explanation.strength >= Strength::kMechanism,
                    .levels_off = explanation.levels_off || part.holding.by == HeldBy::kMalloc};
    add_facts(finding.evidence, part, catalog);
    if (part.grows()) {
        finding.origins = part.origins;
        finding.edits = remedies::edits_for_leak(part, finding.kind);
    }
    finding.lacks_holder = part.holding.by == HeldBy::kUnknown && finding.verdict != Verdict::kNote &&
                           !finding.has_mechanism && !part.contents.is_brief && part.contents.op != "Variable";
    finding.holder_path = part.holding.recorded_path;
    if (finding.verdict == Verdict::kNote) finding.severity = Severity::kLow;
    if (!part.rate || (finding.verdict == Verdict::kNote && part.holding.by != HeldBy::kMalloc)) return finding;

    finding.rate = part.rate;
    finding.shares = part.shares;
    if (finding.verdict != Verdict::kNote && part.holding.by != HeldBy::kMalloc)
        finding.severity = severity_of(part.rate->growth);
    if (part.cycle) {
        finding.cycle = part.cycle->name;
        finding.bytes_per_cycle = static_cast<double>(part.bytes) / static_cast<double>(part.cycle->count);
        finding.evidence.insert(
            finding.evidence.end(),
            {{"cycle", finding.cycle}, {"cycles", part.cycle->count}, {"bytes_per_cycle", finding.bytes_per_cycle}});
    }
    if (part.contents.is_unsampled && part.contents.memory < Memory::kMappings && !is_set(finding.line) &&
        !catalog.is_sampled())
        finding.recommendation += " `tfmemprof run` samples the heap from the start, and would name the line.";
    return finding;
}

}  // namespace

Explanation explain(const Part& part, std::span<const Cause> causes) {
    Explanation best = explain_from_facts(part);
    for (const Cause cause : causes) {
        std::optional<Explanation> explanation = cause(part);
        if (explanation && std::pair(explanation->strength, best.kind) > std::pair(best.strength, explanation->kind))
            best = std::move(*explanation);
    }
    return best;
}

std::vector<Finding> diagnose(Attributor& attributor, const Recording& recording, std::span<const Cause> causes) {
    const Locator locator(attributor, recording);
    Parts parts = locate_growth(locator);
    locate_peaks(locator, parts);
    locate_own_pools(locator, parts);
    locate_malloc_overhead(locator, parts);

    std::vector<Finding> findings;
    for (const auto& [key, part] : parts) {
        if (is_said_by_another(part, parts)) continue;
        Explanation explanation = explain(part, causes);
        if (part.is_notable || explanation.strength > Strength::kFacts)
            findings.push_back(finding_of(part, std::move(explanation), recording.catalog));
    }

    using namespace consequences;
    Aftermath aftermath(attributor, recording, findings);
    for (const auto add : {room_left, fragmentation, out_of_memory, killed, too_short}) add(aftermath);
    std::ranges::stable_sort(findings, {},
                             [](const Finding& finding) { return std::pair(finding.verdict, ~finding.bytes); });
    return findings;
}

}  // namespace tfmemprof
