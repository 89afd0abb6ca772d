#include "session/holders/search.h"

#include <algorithm>

#include "probe/python/text.h"
#include "session/holders/container.h"
#include "session/holders/garbage.h"
#include "session/holders/links.h"

namespace tfmemprof {
namespace {

using std::chrono::milliseconds;

// When each stage must end, from the start of the search. The program stands still meanwhile.
constexpr milliseconds kEndOfRoots{15};
constexpr milliseconds kEndOfNames{36};
constexpr milliseconds kEndOfGenerators{40};
constexpr milliseconds kEndOfUnnamed{44};
constexpr milliseconds kEndOfRegistries{50};
constexpr milliseconds kEndOfLibrariesBeforeGarbage{48};
constexpr milliseconds kEndOfLibraries{68};
constexpr milliseconds kEndOfSearch{75};
// The rest are left for the other roots.
constexpr uint32_t kMostNamedObjects = kMostObjects / 4 * 3;
constexpr uint32_t kMostUnnamedObjects = kMostObjects / 8 * 7;
// A generator is made before the leak that it holds, so it is not among the very newest.
constexpr milliseconds kLongestScanForGenerators{8};

PyObject* table_of(const std::string& attribute, const Registry& registry) {
    return python::attribute_of(PyWeakref_CheckRef(registry.owner) ? python::target_of(registry.owner) : registry.owner,
                                attribute);
}

// Libraries are searched in this order. TensorFlow is in nearly every stack, and larger than all the others.
enum class Likelihood : uint8_t { kInStack, kNamedByUser, kOther, kTensorFlow };

Likelihood likelihood_of(std::string_view package, const std::set<std::string>& files_in_stacks, const Roots& roots) {
    if (package == "tensorflow") return Likelihood::kTensorFlow;
    const std::string folder = "/" + std::string(package) + "/";
    const std::string module = "/" + std::string(package) + ".py";
    const auto is_its = [&](const std::string& file) {
        return file.ends_with(module) || file.find(folder) != std::string::npos;
    };
    if (std::ranges::any_of(files_in_stacks, is_its)) return Likelihood::kInStack;
    return roots.is_named_by_user(package) ? Likelihood::kNamedByUser : Likelihood::kOther;
}

std::string gave_up_after(uint32_t objects) {
    const uint32_t thousands = std::max(objects / 1000, 1U);
    return "the search gave up after " + std::to_string(thousands) + ",000 objects";
}

class Search {
public:
    Search(const SearchSetup& setup, const std::vector<Suspect>& suspects)
        : setup_(setup), suspects_(suspects), targets_(setup.tensor, setup.array, suspects) {
        result_.holders.resize(suspects.size());
    }

    SearchResult run(bool includes_garbage) {
        search_from_roots(includes_garbage);
        if (includes_garbage && is_any_tensor_or_array_left()) search_garbage();
        if (targets_.are_tensors_unreadable())
            result_.gave_up_because = "this TensorFlow's tensors have an unknown layout";
        return std::move(result_);
    }

private:
    Deadline until(milliseconds end) const { return {stopwatch_, end}; }

    bool is_left(size_t at) const { return !result_.holders[at] && !suspects_[at].is_minor; }

    bool is_any_left(bool but_for_samples = false) const {
        for (size_t at = 0; at < suspects_.size(); ++at) {
            if (is_left(at) && !(but_for_samples && suspects_[at].is_sampled())) return true;
        }
        return false;
    }

    bool is_any_tensor_or_array_left() const { return is_any_left(true); }

    // An object belongs to the first roots that reach it.
    void search_from_roots(bool includes_garbage) {
        ObjectTree tree(targets_);
        Roots roots(tree, targets_);
        for (const auto& [attribute, registry] : setup_.registries) tree.fence(table_of(attribute, registry));
        bool is_complete = roots.add_names(until(kEndOfRoots));
        is_complete = tree.grow(kMostNamedObjects, until(kEndOfNames)) && is_complete;
        roots.add_named_values();
        roots.add_threads();
        roots.add_generators(until(std::min(stopwatch_.elapsed() + kLongestScanForGenerators, kEndOfGenerators)));
        is_complete = tree.grow(kMostUnnamedObjects, until(kEndOfUnnamed)) && is_complete;
        search_registries(tree);
        is_complete = name_holders(tree, roots) && is_complete;
        if (!is_complete) result_.gave_up_because = gave_up_after(tree.size());
        const bool leaves_time = includes_garbage && is_any_tensor_or_array_left();
        search_libraries(tree, roots, leaves_time ? kEndOfLibrariesBeforeGarbage : kEndOfLibraries);
    }

    // Of the suspects that have none yet. False if there was no time for all.
    bool name_holders(const ObjectTree& tree, const Roots& roots) {
        for (size_t at = 0; at < suspects_.size(); ++at) {
            if (result_.holders[at]) continue;
            if (stopwatch_.is_past(kEndOfSearch)) return false;
            auto branch = tree.branch_holding(suspects_[at]);
            if (!branch) continue;
            settle_container(*branch, targets_);
            const auto registry = registry_roots_.find(branch->root);
            Holder holder{.kind = registry == registry_roots_.end() ? ObservationKind::kHeldByName : registry->second,
                          .bytes = branch->bytes};
            if (holder.kind == ObservationKind::kHeldByName) describe_links(*branch, roots, targets_, holder);
            describe_container(*branch, suspects_[at], targets_, holder);
            result_.holders[at] = std::move(holder);
        }
        return true;
    }

    void search_libraries(ObjectTree& tree, Roots& roots, milliseconds end) {
        std::set<std::string> files;
        for (size_t at = 0; at < suspects_.size(); ++at) {
            if (is_left(at)) files.insert(suspects_[at].library_files.begin(), suspects_[at].library_files.end());
        }
        roots.add_exit_callbacks();
        std::map<std::string_view, Likelihood> packages;
        for (const Likelihood turn :
             {Likelihood::kInStack, Likelihood::kNamedByUser, Likelihood::kOther, Likelihood::kTensorFlow}) {
            if (!is_any_left() || stopwatch_.is_past(end)) return;
            // Some time must be left to follow them.
            Deadline listing = until(end - (end - stopwatch_.elapsed()) / 3);
            for (const Roots::Library& library : roots.libraries()) {
                const auto [package, is_new] = packages.try_emplace(package_of(library.name));
                if (is_new) package->second = likelihood_of(package->first, files, roots);
                if (package->second == turn && !listing.has_passed()) roots.add_library(library, listing);
            }
            const bool is_complete = tree.grow(kMostObjects, until(end));
            const auto has_holder = [](const std::optional<Holder>& holder) { return holder.has_value(); };
            const auto unresolved_count = std::ranges::count(result_.holders, false, has_holder);
            name_holders(tree, roots);
            if (!is_complete && std::ranges::count(result_.holders, false, has_holder) < unresolved_count)
                result_.has_partial_counts = true;
        }
    }

    void search_registries(ObjectTree& tree) {
        for (const ObservationKind kind : {ObservationKind::kHeldByGradient, ObservationKind::kHeldByPyFunction}) {
            const bool is_of_gradients = kind == ObservationKind::kHeldByGradient;
            const uint32_t first = tree.size();
            for (const auto& [attribute, registry] : setup_.registries) {
                if (registry.kind != kind) continue;
                if (const auto root = tree.add_root(table_of(attribute, registry))) registry_roots_[*root] = kind;
            }
            tree.grow(kMostObjects, until(kEndOfRegistries));
            if (is_of_gradients && setup_.function_graph != nullptr)
                result_.pinned_graphs = tree.count_instances(setup_.function_graph, first, tree.size());
        }
    }

    void search_garbage() {
        const milliseconds start = stopwatch_.elapsed();
        const milliseconds left = kEndOfSearch - start;
        if (left < milliseconds(10)) return;
        // Listing an object takes far less than following its references.
        const auto garbage =
            find_garbage(targets_, until(start + left / 4), until(start + left * 4 / 5), until(kEndOfSearch));
        for (size_t at = 0; at < suspects_.size(); ++at) {
            Holder holder{.kind = ObservationKind::kHeldByGarbage, .container = "cycle"};
            for (const auto& [size, found] : garbage) {
                if (!suspects_[at].sizes.contains(size)) continue;
                holder.element = found.are_arrays ? "array" : "tensor";
                holder.count += found.count;
                holder.bytes += found.count * size;
            }
            if (!result_.holders[at] && holder.count >= Suspect::kFewestHeld && suspects_[at].is_mostly(holder.bytes))
                result_.holders[at] = std::move(holder);
        }
    }

    Stopwatch stopwatch_;
    const SearchSetup& setup_;
    const std::vector<Suspect>& suspects_;
    Targets targets_;
    std::map<uint32_t, ObservationKind> registry_roots_;
    SearchResult result_;
};

}  // namespace

SearchResult search_holders(const SearchSetup& setup, const std::vector<Suspect>& suspects, bool includes_garbage) {
    return Search(setup, suspects).run(includes_garbage);
}

}  // namespace tfmemprof
