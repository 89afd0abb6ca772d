// Redacts the strings of a capture as it is read, since releases up to 0.1 stored them unredacted.
#pragma once

#include <string_view>
#include <vector>

#include "ledger/catalog.h"

namespace tfmemprof {

class CatalogRedactor {
public:
    // Redacts the strings that were added since the last call. A string's syntax follows from the entry that refers to
    // it, so call this after a run of catalog records and before the next event.
    void redact_new_entries(Catalog& catalog);

private:
    // Removes each string key in `holder_path`, such as `cache["key"]`, that no stored source line contains.
    std::string remove_runtime_keys(const Catalog& catalog, std::string holder_path) const;
    bool is_key_in_source(const Catalog& catalog, std::string_view key) const;
    void remove_runtime_keys(Catalog& catalog, const HolderPath& path) const;

    // Entry 0 of each table is empty.
    size_t string_count_ = 1;
    size_t property_count_ = 1;
    size_t frame_count_ = 1;
    size_t holder_path_count_ = 1;
    std::vector<StringId> source_lines_;
};

}  // namespace tfmemprof
