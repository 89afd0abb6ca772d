#include "diagnosis/locate/locator.h"

#include "analysis/attribution/stages.h"
#include "diagnosis/locate/source_calls.h"
#include "ledger/shape.h"

namespace tfmemprof {
namespace {

bool has_exact_count(const Catalog& catalog, const Observation& holder) {
    const Micros start = catalog.number(kExactCountsFromProperty);
    return start != 0 && holder.last >= start;
}

// A holder is found for a line. Large buffers that the line only passes through, as in loading weights, are not its.
bool could_hold(const Catalog& catalog, const Observation& holder, const Contents& contents) {
    const bool is_buffer = contents.memory == Memory::kPython && contents.are_large;
    return !is_buffer || !catalog[holder.detail].ends_with(" tensor");
}

bool holds_enough(const Catalog& catalog, const Observation& holder, PartKey key, Bytes bytes) {
    using Kind = PartKey::Kind;
    if (key.kind == Kind::kHolder || key.kind == Kind::kGarbage) return true;
    // Where things are made anew, the latest has its name, and there is always some garbage.
    const bool is_named = holder.kind == ObservationKind::kHeldByName;
    if (!is_named || key.kind != Kind::kRebuilt) return holder.bytes * (is_named ? 4 : 20) >= bytes;
    const std::string& detail = catalog[holder.detail];
    const bool is_collection =
        detail.starts_with("list ") || detail.starts_with("dict ") || detail.starts_with("deque ");
    const bool is_inside_object = catalog[holder.subject].find('.') != std::string::npos;
    return is_collection && (!is_inside_object || holder.bytes * 3 >= bytes);
}

// Where the line that fills a container does not name it, the user only hands things over to an object.
std::string owner_of_container(const Holding& holding, bool has_storing_line) {
    for (size_t at = 1; at < holding.to_container; ++at) {
        const PathLink& link = holding.links[at];
        const bool is_unnamed = link.kind == LinkKind::kAttribute && !link.name.ends_with("__") && holding.line &&
                                !holding.line.mentions(link.name);
        const bool is_handed_to = is_unnamed && (link.name.starts_with('_') || has_storing_line);
        const bool is_native_from_here =
            std::ranges::all_of(std::span(holding.links).subspan(at, holding.to_container - at),
                                [](const PathLink& of) { return of.kind == LinkKind::kReference; });
        const bool is_inside = is_native_from_here || (is_handed_to && at + 1 == holding.to_container);
        if (is_inside || link.name == "_work_queue") return holding.links[at - 1].type;
    }
    return {};
}

void add_sizes_of_samples(const Catalog& catalog, const Moment& alike, Contents& contents) {
    int64_t large_over_small = 0;
    for (const Block& block : alike.blocks)
        large_over_small += static_cast<int64_t>(block.requested) * (block.requested >= 2 * kMiB ? 1 : -1);
    contents.are_large = large_over_small > 0;
    const Block& largest = *std::ranges::max_element(alike.blocks, {}, &Block::requested);
    // A sample stands for many small blocks, and of all but an array only the magnitude is kept.
    const Bytes each = largest.requested >= 2 * kMiB ? largest.requested : catalog[largest.site].requested;
    if (each == 0 || (each < 2 * kMiB && contents.memory != Memory::kNumpy)) return;
    Bytes bytes = 0;
    Bytes in_large = 0;
    for (const Block& block : alike.blocks) {
        bytes += block.requested;
        in_large += block.requested * 2 > each ? block.requested : 0;
    }
    // Such as a hash table's buckets among its many entries.
    if (each >= 2 * kMiB && in_large * 2 < bytes) return;
    contents.each = contents.memory == Memory::kNumpy && catalog[largest.site].requested > 0
                        ? catalog[largest.site].requested
                        : each;
    contents.count = std::max<uint64_t>(1, (bytes + (contents.each / 2)) / contents.each);
}

}  // namespace

const Source& Locator::source_of(OriginId id) const {
    const auto known = sources_.find(id);
    return known != sources_.end() ? known->second : sources_[id] = make_source(attributor, id);
}

Contents Locator::contents_of(const Moment& blocks, const Source& source) const {
    Contents contents{.memory = source.memory,
                      .is_unsampled = source.is_blind,
                      .op = std::string(source.who->op),
                      .is_setup = origins.is_setup(source)};
    Moment alike{.variables = blocks.variables};
    alike.blocks = blocks.blocks.where([&](const Block& block) {
        const Source& other = source_of(block);
        return other.memory == source.memory && other.line == source.line && other.who->op == source.who->op &&
               other.who->node == source.who->node;
    });
    if (alike.blocks.empty() || source.is_blind) return contents;
    if (source.is_heap()) {
        add_sizes_of_samples(catalog, alike, contents);
        return contents;
    }
    const Breakdown breakdown = break_down(attributor, alike);
    const auto row = std::ranges::find_if(breakdown.tensors, [](const Row& of) { return of.count > 0; });
    if (row == breakdown.tensors.end()) return contents;
    contents.count = row->count;
    contents.each = row->bytes / row->count;
    contents.dtype = row->dtype;
    contents.shape = parse_shape(row->shape).value_or(std::vector<uint64_t>());
    contents.op = row->who->maker != nullptr ? row->who->maker->op : row->op;
    contents.layer = catalog[catalog[row->who->layer].name];
    contents.role = row->role;
    for (const Row& other : std::ranges::subrange(row + 1, breakdown.tensors.end())) {
        if (other.role != row->role || other.shape != row->shape || other.dtype != row->dtype) continue;
        // A layer of the same name, or none, under another stack. Weights count together whatever their layers.
        const bool is_of_layer = catalog[catalog[other.who->layer].name] == contents.layer;
        if (is_of_layer || row->role == Role::kWeights) contents.count += other.count;
        if (!is_of_layer && row->role == Role::kWeights) contents.layer.clear();
    }
    return contents;
}

Holding Locator::named_holding(const Observation& holder) const {
    const std::string& detail = catalog[holder.detail];
    Holding holding{.by = HeldBy::kName,
                    .line = origins.line(holder.line),
                    .count = holder.count,
                    .bytes = holder.bytes,
                    .is_count_stale = recording.was_killed() || !has_exact_count(catalog, holder),
                    .path = catalog[holder.subject],
                    .container = detail.substr(0, detail.find(' ')),
                    .element = detail.substr(detail.find(' ') + 1)};
    // The user knows the variable, and not the handle inside it.
    if (constexpr std::string_view kHandle = "._handle"; holding.path.ends_with(kHandle))
        holding.path.resize(holding.path.size() - kHandle.size());
    const HolderPath& path = catalog[holder.path];
    holding.array = catalog[path.array];
    holding.recorded_path = holder.path;
    for (const HolderLink& link : path.links) {
        holding.links.push_back({.kind = link.kind,
                                 .name = catalog[link.name],
                                 .type = catalog[link.type],
                                 .function = origins.line(link.function)});
        // Only the container's own bound, or that of the queue or cache around it, bounds the whole.
        const size_t depth = holding.links.size();
        if (depth + 2 > path.to_container && depth <= path.to_container + (link.kind == LinkKind::kCache ? 1 : 0))
            holding.bound = std::max(holding.bound, link.bound);
    }
    holding.to_container = std::min<size_t>(path.to_container, holding.links.size());
    holding.owner = owner_of_container(holding, holder.line != catalog.user_line(holder.place));
    const PathLink* cache = holding.link(LinkKind::kCache);
    if (cache != nullptr && catalog[cache->function.id].kind == CodeKind::kUser) holding.line = cache->function;
    return holding;
}

// A stage holds only what was made before it in the pipeline, and places are numbered as the program first reaches
// them.
Holding Locator::stage_holding(const Source& source, const Contents& contents, Bytes bytes) const {
    const PlaceId made = place_in_pipeline(catalog, *source.who);
    const auto capacity_of = [&](const DatasetStage& stage) {
        const Bytes each =
            stage.element_bytes != 0 ? stage.element_bytes : bytes / std::max<uint64_t>(contents.count, 1);
        const bool is_unknown = stage.element_bytes == 0 && contents.count == 0;
        return is_unknown
                   ? (stage.buffer_size >= 100 ? 1.0 : 0.0)
                   : static_cast<double>(stage.buffer_size) * static_cast<double>(each) / static_cast<double>(bytes);
    };
    const DatasetStage* cache = nullptr;
    const DatasetStage* buffer = nullptr;
    const DatasetStage* unbounded = nullptr;
    catalog.table<DatasetStage>().for_each([&](DatasetStageId, const DatasetStage& stage) {
        if (stage.place < made) return;
        if ((stage.kind == StageKind::kGroups || stage.kind == StageKind::kUnique) && unbounded == nullptr)
            unbounded = &stage;
        const bool could_cache = stage.element_bytes == 0 || stage.element_bytes * 2 >= contents.each / 64;
        if (stage.kind == StageKind::kCache && could_cache &&
            (cache == nullptr || stage.element_bytes > cache->element_bytes))
            cache = &stage;
        const bool is_buffer = stage.kind == StageKind::kShuffle || stage.kind == StageKind::kPrefetch;
        if (is_buffer && capacity_of(stage) >= 0.5 && (buffer == nullptr || capacity_of(stage) > capacity_of(*buffer)))
            buffer = &stage;
    });
    const bool is_full_buffer = buffer != nullptr && std::abs(capacity_of(*buffer) - 1) < 0.25 &&
                                (cache == nullptr || buffer->place < cache->place);
    const DatasetStage* stage = is_full_buffer || cache == nullptr ? buffer : cache;
    // It has no capacity to go by, so it is what remains.
    if (stage == nullptr) stage = unbounded;
    if (stage == nullptr) return {};
    return {.by = HeldBy::kStage,
            .line = origins.line(catalog.user_line(stage->place)),
            .bound = stage->buffer_size,
            .stage = stage->kind,
            .element_bytes = stage->element_bytes};
}

Holding Locator::holding_of(PartKey key, const Source& source, const Contents& contents, Bytes bytes) const {
    using Kind = PartKey::Kind;
    const auto of_state = [&](HeldBy by, const Observation& state) {
        return Holding{.by = by,
                       .line = origins.line(state.line),
                       .count = state.count,
                       .path = catalog[state.subject],
                       .tape = catalog[state.detail]};
    };
    if (key.kind == Kind::kPipeline) return stage_holding(source, contents, bytes);
    if (key.kind == Kind::kTape) return of_state(HeldBy::kTape, partition.observed(ObservationKind::kTape).front());
    if (key.kind == Kind::kThreads) return of_state(HeldBy::kThreads, partition.piling_threads().at(key.which));
    if (key.kind == Kind::kPredict) return {.by = HeldBy::kPredict};
    if (key.kind == Kind::kStep) return {.by = HeldBy::kStep};
    if (key.kind == Kind::kChildren) {
        const std::vector<Observation> live = partition.observed(ObservationKind::kLiveProcesses);
        return live.empty() ? Holding{.by = HeldBy::kProcesses} : of_state(HeldBy::kProcesses, live.front());
    }
    // Of the holders that were found for the part's places, the one with the most.
    const auto is_its_holder = [&](const Observation& holder) {
        return could_hold(catalog, holder, contents) && holds_enough(catalog, holder, key, bytes);
    };
    const Observation* most = nullptr;
    rises.for_each(partition.sources_of(key), [&](const Source& other) {
        const Observation* holder = partition.holder_of(other);
        if (holder != nullptr && is_its_holder(*holder) && (most == nullptr || holder->bytes > most->bytes))
            most = holder;
    });
    if (const Observation* own = partition.holder_of(source); most == nullptr && own != nullptr && is_its_holder(*own))
        most = own;
    if (most == nullptr) {
        const bool is_pile = key.kind == Kind::kLine && !source.is_heap() && contents.count >= Growth::kFewestRises;
        const Line enqueues = is_pile ? partition.line_that_calls("enqueue") : Line{};
        return enqueues ? Holding{.by = HeldBy::kQueue, .line = enqueues} : Holding{};
    }
    if (most->kind == ObservationKind::kHeldByName) return named_holding(*most);
    Holding holding{.by = HeldBy::kGarbage, .count = most->count, .bytes = most->bytes};
    if (most->kind == ObservationKind::kHeldByGradient) holding.by = HeldBy::kGradientRegistry;
    if (most->kind == ObservationKind::kHeldByPyFunction) holding.by = HeldBy::kPyFunctionRegistry;
    return holding;
}

void Locator::add_lines(Part& part, const Source& source, FrameId made_at) const {
    part.made_at = origins.line(made_at);
    part.call = origins.library_call(source.origin.place);
    if (part.call.package.empty()) part.call.package = origins.native_package(source);
    // The stack is that of the graph's caller.
    if (made_at != catalog.user_line(source.origin.place) && is_set(source.origin.function) &&
        part.contents.layer.empty())
        part.call.name = only_call_of(catalog[catalog[made_at].source]);
    part.line = part.holding.line ? part.holding.line : part.made_at;
    if (part.holding.line || part.call.callback.empty()) return;
    for (const Observation& callback : partition.observed(ObservationKind::kCallback)) {
        if (is_set(callback.line) && part.call.callback.starts_with(catalog[callback.subject] + "."))
            part.line = origins.line(callback.line);
    }
}

}  // namespace tfmemprof
