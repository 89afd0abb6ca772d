// Adds entries to a catalog, each distinct one once. Every string is redacted on the way in.
#pragma once

#include <string_view>
#include <tuple>
#include <unordered_map>

#include "ledger/catalog.h"
#include "redaction/redaction.h"

namespace tfmemprof {

// Shapes may never repeat, so an origin keeps only so many. Past the first limit only its largest
// block so far keeps its shape; past the second, none does. Sizes stay exact either way.
constexpr uint32_t kShapesPerOrigin = 256;
constexpr uint32_t kRecordShapesPerOrigin = 4096;

// What new entries have to do without as the budget runs out, the least important first. Each includes those before.
enum class Loss : uint8_t {
    kNothing,
    kHeapFrames,     // The library frames of heap samples.
    kLibraryFrames,  // Those of tensors and graph nodes too.
    kGraphs,         // Graphs, shapes, and all but the innermost of the user's frames.
    kLines,
};

// In words, for a warning; empty if nothing was lost.
std::string_view what_was_lost(const Catalog& catalog);

// Set in a capture whose writer stored no dict key that is run-time data.
inline constexpr std::string_view kRedactedProperty = "redacted";

// The syntax in which the value of the property `key` is redacted.
Syntax get_property_syntax(std::string_view key);

class Interner {
public:
    // Stacks, names and graphs may never repeat either. Once they take about this much, a new one is "none".
    static constexpr Bytes kBudget = 128 * kMiB;

    static constexpr size_t kLongestText = 4096;

    explicit Interner(Catalog& catalog, Bytes budget = kBudget) : catalog_(catalog), budget_(budget) {}

    // Takes room for something. The last quarter is kept for what matters most: the user's own lines.
    bool spend(Bytes amount);
    Loss loss() const { return loss_; }
    bool is_frugal() const { return loss_ >= Loss::kGraphs; }
    const Catalog& catalog() const { return catalog_; }

    // What is vital is kept whole, whatever the budget.
    StringId text(std::string_view text, bool is_vital = false) { return intern_string(text, Syntax::kText, is_vital); }
    StringId intern_source_line(std::string_view line) { return intern_string(line, Syntax::kPython, false); }
    void set_property(std::string_view key, std::string_view value);

    template <class Entry>
    auto intern(const Entry& entry) {
        auto& known = std::get<Index<Entry>>(indexes_);
        if (const auto found = known.find(entry); found != known.end()) return found->second;
        if (!spend(kCostOfEntry)) return decltype(catalog_.add(entry)){};
        const auto id = catalog_.add(entry);
        known.emplace(entry, id);
        return id;
    }

    // `site.shape` is filled from `shape`. Beyond the limits above, this gives the origin's
    // catch-all site, which has no shape and a size of 0.
    SiteId site(Site site, std::string_view shape);

private:
    // With its share of the tables that lead to it.
    static constexpr Bytes kCostOfEntry = 128;

    template <class Entry>
    using Index = FlatMap<Entry, decltype(std::declval<Catalog>().add(Entry{}))>;

    struct Variants {
        uint32_t count = 0;
        Bytes largest = 0;
    };

    StringId intern_string(std::string_view text, Syntax syntax, bool is_vital);
    StringId intern_verbatim(std::string_view text, bool is_vital);

    Catalog& catalog_;
    Bytes budget_;
    Bytes spent_ = 0;
    Loss loss_{};
    std::unordered_map<std::string_view, StringId> strings_;
    std::tuple<Index<Frame>, Index<Stack>, Index<Layer>, Index<LayerCall>, Index<Place>, Index<Origin>,
               Index<BatchStage>, Index<DatasetStage>>
        indexes_;
    FlatMap<uint64_t, SiteId> sites_;
    FlatMap<uint64_t, Variants> variants_;
};

}  // namespace tfmemprof
