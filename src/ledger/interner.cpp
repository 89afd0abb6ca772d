#include "ledger/interner.h"

#include <algorithm>
#include <array>

namespace tfmemprof {
namespace {

struct Threshold {
    Loss loss;
    Bytes eighths;           // Of the budget.
    std::string_view value;  // Of the property `catalog_full`.
    std::string_view words;
};
constexpr std::array<Threshold, 4> kThresholds{{
    {Loss::kHeapFrames, 4, "heap frames", "later heap samples lack most library frames"},
    {Loss::kLibraryFrames, 5, "library frames", "later tensors and heap samples lack most library frames"},
    {Loss::kGraphs, 6, "1",
     "ops of functions traced later have only their caller's line and no layer, and later tensors lack new shapes "
     "and all but the innermost line of their stacks"},
    {Loss::kLines, 8, "lines", "what came later from a new place has no line, layer or shape"},
}};

// Leaves out the granted size, which may differ from block to block.
uint64_t variant_key(Site site, std::string_view shape) {
    site.granted = 0;
    return mix(Hash{}(site), shape);
}

}  // namespace

std::string_view what_was_lost(const Catalog& catalog) {
    const auto* found = std::ranges::find(kThresholds, catalog.property("catalog_full"), &Threshold::value);
    return found == kThresholds.end() ? std::string_view() : found->words;
}

Syntax get_property_syntax(std::string_view key) {
    return key.ends_with("command") ? Syntax::kCommand : Syntax::kText;
}

bool Interner::spend(Bytes amount) {
    if (spent_ >= budget_) return false;
    spent_ += amount;
    for (const Threshold& threshold : kThresholds) {
        if (threshold.loss <= loss_ || spent_ < budget_ / 8 * threshold.eighths) continue;
        loss_ = threshold.loss;
        set_property("catalog_full", threshold.value);
    }
    return true;
}

StringId Interner::intern_string(std::string_view text, Syntax syntax, bool is_vital) {
    if (text.empty()) return {};
    // Every stored string is already redacted, so only a new one is scanned.
    if (const auto found = strings_.find(text); found != strings_.end()) return found->second;
    return intern_verbatim(redact(text, syntax), is_vital);
}

StringId Interner::intern_verbatim(std::string_view text, bool is_vital) {
    if (text.empty()) return {};
    if (!is_vital) text = text.substr(0, kLongestText);
    if (const auto found = strings_.find(text); found != strings_.end()) return found->second;
    if (!is_vital && !spend(kCostOfEntry + text.size())) return {};
    const StringId id = catalog_.add(std::string(text));
    strings_.emplace(catalog_[id], id);
    return id;
}

void Interner::set_property(std::string_view key, std::string_view value) {
    const std::string redacted = redact(value, get_property_syntax(key));
    if (catalog_.property(key) == redacted) return;
    catalog_.add(Property{.key = intern_verbatim(key, true), .value = intern_verbatim(redacted, true)});
}

SiteId Interner::site(Site site, std::string_view shape) {
    uint64_t key = variant_key(site, shape);
    if (const auto found = sites_.find(key); found != sites_.end()) return found->second;

    Variants& variants = variants_[index_of(site.origin)];
    const uint32_t limit = site.requested > variants.largest ? kRecordShapesPerOrigin : kShapesPerOrigin;
    if (variants.count < limit && !is_frugal() && spend(2 * kCostOfEntry)) {
        ++variants.count;
        variants.largest = std::max(variants.largest, site.requested);
        site.shape = text(shape);
    } else {
        site.requested = site.granted = 0;
        key = variant_key(site, {});
        if (const auto found = sites_.find(key); found != sites_.end()) return found->second;
    }
    return sites_[key] = catalog_.add(site);
}

}  // namespace tfmemprof
