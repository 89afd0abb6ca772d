// What a search has found, free of Python's objects.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ledger/holder_path.h"
#include "ledger/observations.h"
#include "probe/python/source_files.h"

namespace tfmemprof {

// A HolderLink that is not yet in the catalog.
struct FoundLink {
    LinkKind kind{};
    std::string name;
    std::string type;
    uint64_t length = 0;
    uint64_t bound = 0;
    SourceLine function;
    std::string file_of_type;  // If the class is the user's.
};

struct Holder {
    static constexpr std::string_view kNoContainer = "name";

    ObservationKind kind{};
    std::vector<FoundLink> links;  // As in HolderPath. Only a holder by name has any.
    size_t to_container = 0;
    std::string container;  // "list" and "dict" stand for their subclasses too, and "name" for none.
    std::string element;    // "tensor", "array", or else the items' type.
    std::string array;      // The dtype and shape of the array at which the links end, if they do.
    uint64_t count = 0;
    Bytes bytes = 0;
};

// Such as `trainer.history["loss"]`.
std::string path_to_container(const Holder& holder);

struct SearchResult {
    std::vector<std::optional<Holder>> holders;  // One for each suspect.
    uint64_t pinned_graphs = 0;                  // By the registry of custom gradients.
    std::string gave_up_because;                 // Empty if it saw all that the user's names reach.
    bool has_partial_counts = false;             // A holder was found in a library whose traversal was incomplete.
};

}  // namespace tfmemprof
