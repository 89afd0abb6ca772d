#include "session/holders/holder_log.h"

#include <algorithm>
#include <set>

#include "session/holders/storing_line.h"
#include "session/state.h"

namespace tfmemprof {
namespace {

// The user's files on the way to the allocation, and those of the path's functions and classes.
std::vector<SourceText> sources_for(LockedState& locked, PlaceId place, const Holder& holder) {
    const Catalog& catalog = locked.ledger.catalog();
    std::set<std::string> files;
    for (const FrameId id : catalog.frames(catalog[place].stack)) {
        if (catalog[id].kind == CodeKind::kUser) files.insert(catalog[catalog[id].file]);
    }
    SourceFiles& known = locked.places.sources();
    for (const FoundLink& link : holder.links) {
        for (const std::string& file : {link.file_of_type, link.function.file}) {
            if (!file.empty() && known.is_user(file)) files.insert(known.label_of(file));
        }
    }
    std::vector<SourceText> sources;
    sources.reserve(files.size());
    for (const std::string& file : files) sources.push_back({.file = file, .lines = known.lines_of(file)});
    return sources;
}

FrameId frame_at(LockedState& locked, const SourceLine& line) {
    return line.line == 0 ? FrameId{} : locked.interner.intern(locked.places.sources().describe(line, locked.interner));
}

HolderPathId add_path(LockedState& locked, const Holder& holder) {
    if (holder.links.empty() || !locked.interner.spend(holder.links.size() * sizeof(HolderLink))) return {};
    HolderPath path{.to_container = static_cast<uint32_t>(holder.to_container),
                    .array = locked.interner.text(holder.array)};
    for (const FoundLink& link : holder.links) {
        path.links.push_back({.kind = link.kind,
                              .name = locked.interner.text(link.name),
                              .type = locked.interner.text(link.type),
                              .length = link.length,
                              .bound = link.bound,
                              .function = frame_at(locked, link.function)});
    }
    return locked.ledger.catalog().add(std::move(path));
}

// A string key that the source does not spell out is the user's data, and the path shows it as [...].
void remove_runtime_keys(Holder& holder, const std::vector<SourceText>& sources) {
    for (FoundLink& link : holder.links) {
        if (link.kind != LinkKind::kItem || !link.name.starts_with('"')) continue;
        const std::string_view key = std::string_view(link.name).substr(1, link.name.size() - 2);
        const auto has_key = [&](const SourceText& source) {
            return std::ranges::any_of(source.lines,
                                       [&](const std::string& line) { return is_literal_key(key, line); });
        };
        if (std::ranges::none_of(sources, has_key)) link.name.clear();
    }
}

void log_holder(const std::vector<PlaceId>& places, Holder holder) {
    Recorder& recorder = Recorder::instance();
    SourceLine stored;
    if (!holder.links.empty()) {
        const auto sources =
            recorder.with_lock([&](LockedState& locked) { return sources_for(locked, places.front(), holder); });
        if (holder.container != Holder::kNoContainer) stored = storing_line(holder, sources);
        remove_runtime_keys(holder, sources);
    }
    const std::string path = path_to_container(holder);
    recorder.record([&](LockedState& locked) {
        Observation observation{.kind = holder.kind,
                                .subject = locked.interner.text(path),
                                .detail = locked.interner.text(holder.container + " " + holder.element),
                                .count = holder.count,
                                .bytes = holder.bytes,
                                .path = add_path(locked, holder)};
        for (const PlaceId place : places) {
            observation.line = stored.line == 0 ? locked.ledger.catalog().user_line(place) : frame_at(locked, stored);
            observation.place = place;
            locked.ledger.apply(observation);
        }
    });
}

}  // namespace

void log_search(const std::vector<Suspect>& suspects, const SearchResult& result) {
    for (size_t at = 0; at < suspects.size(); ++at) {
        if (const std::optional<Holder>& holder = result.holders[at]) log_holder(suspects[at].places, *holder);
    }
    const bool is_any_missed = Recorder::instance().record([&](LockedState& locked) {
        if (result.pinned_graphs > 0) locked.note_state(ObservationKind::kPinnedGraphs, {}, result.pinned_graphs);
        Suspects& known = session(locked).suspects;
        for (size_t at = 0; at < suspects.size(); ++at)
            known.note_search(suspects[at], result.holders[at].has_value(), !result.gave_up_because.empty());
        return known.is_any_missed();
    });
    if (suspects.empty()) return;
    if (!is_any_missed) {
        note_capability_on(Capability::kHolders);
    } else if (!result.gave_up_because.empty()) {
        note_capability_off(Capability::kHolders, result.gave_up_because);
    }
}

std::vector<LoggedHolder> logged_holders() {
    return Recorder::instance().with_lock([](LockedState& locked) {
        const Catalog& catalog = locked.ledger.catalog();
        std::vector<LoggedHolder> holders;
        for (const Observation& seen : locked.ledger.observations()) {
            if (!seen.is_holder()) continue;
            holders.push_back({.made_at = catalog[catalog.user_line(seen.place)].line,
                               .stored_at = catalog[seen.line].line,
                               .path = catalog[seen.subject],
                               .detail = catalog[seen.detail],
                               .count = seen.count,
                               .bytes = seen.bytes});
            for (const HolderLink& link : catalog[seen.path].links)
                holders.back().links.push_back({.kind = link.kind, .name = catalog[link.name], .bound = link.bound});
        }
        return holders;
    });
}

}  // namespace tfmemprof
