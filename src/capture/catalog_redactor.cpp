#include "capture/catalog_redactor.h"

#include <algorithm>
#include <utility>

#include "ledger/interner.h"

namespace tfmemprof {
namespace {

// Visits the entries from index `visited_count` on, and updates that count.
template <class EntryTable, class Visit>
void visit_new_entries(const EntryTable& table, size_t& visited_count, const Visit& visit) {
    for (; visited_count < table.size(); ++visited_count) visit(table[static_cast<EntryTable::IdType>(visited_count)]);
}

}  // namespace

bool CatalogRedactor::is_key_in_source(const Catalog& catalog, std::string_view key) const {
    return std::ranges::any_of(source_lines_, [&](StringId line) { return is_literal_key(key, catalog[line]); });
}

std::string CatalogRedactor::remove_runtime_keys(const Catalog& catalog, std::string holder_path) const {
    for (size_t begin = holder_path.find("[\""); begin != std::string::npos;
         begin = holder_path.find("[\"", begin + 1)) {
        const size_t end = holder_path.find("\"]", begin + 2);
        if (end == std::string::npos) break;
        if (!is_key_in_source(catalog, std::string_view(holder_path).substr(begin + 2, end - begin - 2)))
            holder_path.replace(begin + 1, end - begin, "...");
    }
    return holder_path;
}

void CatalogRedactor::remove_runtime_keys(Catalog& catalog, const HolderPath& path) const {
    for (const HolderLink& link : path.links) {
        const std::string_view name = catalog[link.name];
        const bool is_string_key = link.kind == LinkKind::kItem && name.size() >= 2 && name.starts_with('"');
        if (is_string_key && !is_key_in_source(catalog, name.substr(1, name.size() - 2)))
            catalog.replace_string(link.name, {});
    }
}

void CatalogRedactor::redact_new_entries(Catalog& catalog) {
    const size_t first_string = std::exchange(string_count_, catalog.table<std::string>().size());
    std::vector<bool> is_done(string_count_ - first_string);
    // Returns false for an id of an earlier call, or an invalid one.
    const auto mark_done = [&](StringId id) {
        const size_t index = index_of(id) - first_string;
        if (index >= is_done.size() || is_done[index]) return false;
        is_done[index] = true;
        return true;
    };
    const auto redact_string = [&](StringId id, Syntax syntax) {
        catalog.replace_string(id, redact(catalog[id], syntax));
    };

    // Commands and source lines come first: a value that they name is then redacted in the other strings too.
    visit_new_entries(catalog.table<Property>(), property_count_, [&](const Property& property) {
        mark_done(property.key);
        if (mark_done(property.value)) redact_string(property.value, get_property_syntax(catalog[property.key]));
    });
    visit_new_entries(catalog.table<Frame>(), frame_count_, [&](const Frame& frame) {
        if (!mark_done(frame.source)) return;
        redact_string(frame.source, Syntax::kPython);
        source_lines_.push_back(frame.source);
    });
    // A writer that redacts has compared each key with the whole source file, of which the capture has only some lines.
    const bool has_runtime_keys = catalog.property(kRedactedProperty).empty();
    visit_new_entries(catalog.table<HolderPath>(), holder_path_count_, [&](const HolderPath& path) {
        if (has_runtime_keys) remove_runtime_keys(catalog, path);
    });
    for (size_t index = first_string; index < string_count_; ++index) {
        const auto id = static_cast<StringId>(index);
        if (!mark_done(id)) continue;
        if (has_runtime_keys) catalog.replace_string(id, remove_runtime_keys(catalog, catalog[id]));
        redact_string(id, Syntax::kText);
    }
}

}  // namespace tfmemprof
