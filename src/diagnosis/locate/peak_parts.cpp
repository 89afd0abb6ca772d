// The parts of the moments when memory was fullest.

#include <set>

#include "analysis/attribution/compiled.h"
#include "analysis/peak/accounts.h"
#include "diagnosis/large_results.h"
#include "diagnosis/locate/locator.h"

namespace tfmemprof {
namespace {

// As on a whole test set. No layer is to blame for that, but the call is.
bool is_model_call_on_many_rows(const Part& part, const Source& source) {
    constexpr uint64_t kManyRows = 1000;
    const std::vector<uint64_t>& shape = part.contents.shape;
    const bool is_by_hand = part.ran_at && !source.is_in_graph() && !source.who->taped && !source.who->backward;
    return is_by_hand && part.holding.by == HeldBy::kUnknown && shape.size() >= 2 && shape.front() >= kManyRows &&
           std::ranges::count(shape, shape.front()) == 1;
}

// The blocks that were live when a device, or the whole process, was fullest.
class FullestMoment {
public:
    FullestMoment(const Locator& locator, const MemoryUsage& usage, std::string device);

    void add_parts(Parts& parts) const;

private:
    using Kind = PartKey::Kind;

    struct Group {
        Moment blocks;
        Bytes bytes = 0;
    };

    void find_stages();
    Bytes largest_value(const Block& block) const;
    bool stands_out(const Block& block) const;
    bool is_brief(const Block& block) const {
        return block.freed_after != 0 && block.freed_after - block.serial <= brief_life_;
    }
    PartKey key_of(const Block& block) const;
    std::optional<PartKey> key_of_data(const Block& block, const Source& source) const;
    const Block& leading_block(PartKey key, const Group& group) const;
    FrameId line_to_change(const Block& block) const;
    void add_stage_facts(PartKey key, Part& part) const;
    Group like_largest_weight() const;
    void add_weight_facts(PartKey key, const Group& group, const Block& leading, Part& part) const;
    bool is_overhead_beside_gpu(PartKey key, const Group& group, Bytes added) const;
    bool is_one_layers_doing(const Group& group, const Source& leading) const;
    uint64_t taped_calls(const Group& group, const Source& leading) const;
    bool goes_with_weights(const Group& group) const;
    uint64_t loop_rounds(const Group& group) const;
    uint64_t most_of_one_origin(const Group& group) const;
    Chore chore_of(PartKey key, const Part& part, const Source& source) const;
    Part describe(PartKey key, const Group& group) const;

    const Locator& locator_;
    const Catalog& catalog_;
    const Moment& moment_;
    std::string device_;
    Serial brief_life_;
    std::map<Serial, OriginId> variables_;
    std::map<PlaceId, Bytes> by_place_;
    Bytes largest_brief_ = 0;
    const Block* constant_ = nullptr;
    const DatasetStage* copied_ = nullptr;
    const DatasetStage* reader_ = nullptr;
    const DatasetStage* interleave_ = nullptr;
    bool has_buffers_ = false;
};

FullestMoment::FullestMoment(const Locator& locator, const MemoryUsage& usage, std::string device)
    : locator_(locator),
      catalog_(locator.catalog),
      moment_(usage.at_need()),
      device_(std::move(device)),
      // Serials count the allocations of all allocators.
      brief_life_(std::max<Serial>(1000, usage.at_end.last_serial / 20)) {
    for (const VariableBinding& binding : moment_.variables) variables_[binding.block] = binding.created;
    for (const Block& block : moment_.blocks) {
        if (is_brief(block)) largest_brief_ = std::max(largest_brief_, largest_value(block));
        const PlaceId place = locator.source_of(block).origin.place;
        by_place_[place] += block.requested;
        const bool is_larger = block.requested >= (constant_ == nullptr ? 8 * kMiB : constant_->requested);
        if (is_larger && locator.origins.is_tracing(place) && locator.origins.passes(place, "/constant_op.py"))
            constant_ = &block;
    }
    find_stages();
}

// A block of XLA's is all the values of a step.
Bytes FullestMoment::largest_value(const Block& block) const {
    if (compiled_buffer_of(catalog_, block) == nullptr) return block.requested;
    return describe_parts(locator_.attributor, block).front().bytes;
}

// Few large values stand out. Among many, as in a deep model's step, none does.
bool FullestMoment::stands_out(const Block& block) const {
    if (!is_brief(block) || block.requested * 4 < largest_brief_ || largest_brief_ * 10 < sum_of(moment_).bytes)
        return false;
    Bytes large = 0;
    for (const Row& value : describe_parts(locator_.attributor, block))
        large += value.bytes * 4 >= largest_brief_ ? value.bytes : 0;
    return large * 2 >= block.requested;
}

void FullestMoment::find_stages() {
    catalog_.table<DatasetStage>().for_each([&](DatasetStageId, const DatasetStage& stage) {
        const auto keep_larger = [&](const DatasetStage*& known, Bytes least) {
            if (stage.element_bytes >= (known == nullptr ? least : known->element_bytes)) known = &stage;
        };
        if (stage.kind == StageKind::kSource) keep_larger(copied_, kLeastPeak);
        if (stage.kind == StageKind::kReader) keep_larger(reader_, kMiB);
        if (stage.kind == StageKind::kInterleave) interleave_ = &stage;
        has_buffers_ = has_buffers_ || stage.kind == StageKind::kShuffle || stage.kind == StageKind::kCache;
    });
}

// A dataset's copies go with the arrays that they are of, and its readers' buffers go together.
std::optional<PartKey> FullestMoment::key_of_data(const Block& block, const Source& source) const {
    const auto is_about = [&](Bytes size) {
        return block.requested * 10 >= size * 9 && block.requested * 10 <= size * 11;
    };
    if (reader_ != nullptr && source.memory == Memory::kNative && is_about(reader_->element_bytes))
        return PartKey{.kind = Kind::kReaders};
    if (copied_ == nullptr) return std::nullopt;
    const Bytes copied = copied_->element_bytes;
    // Keras casts float64 to float32 first.
    const bool is_original =
        source.memory == Memory::kNumpy && block.requested * 2 >= copied && block.requested <= 2 * copied;
    if (is_original || (block.requested >= kMiB && locator_.origins.is_source_copy(source)))
        return PartKey{.kind = Kind::kCopy};
    return std::nullopt;
}

PartKey FullestMoment::key_of(const Block& block) const {
    const Source& source = locator_.source_of(block);
    PartKey key = locator_.partition.key_of(source);
    // The search saw the holder at another time, so it may have had only a little of this.
    const Observation* holder = locator_.partition.holder_of(source);
    if (key.kind == Kind::kHolder && holder != nullptr && holder->bytes * 4 < by_place_.at(source.origin.place))
        key = locator_.partition.unheld_key_of(source);
    if (const auto data = key_of_data(block, source)) return *data;
    if (const auto variable = variables_.find(block.serial);
        variable != variables_.end() && key.kind != Kind::kRebuilt && key.kind != Kind::kGarbage) {
        const Role role = role_of_variable(catalog_, locator_.attributor.of(variable->second));
        return {.kind = role == Role::kOptimizerState ? Kind::kOptimizerState : Kind::kWeights};
    }
    if (source.who->in_session && key.kind == Kind::kLine) {
        const Role role = role_of_tensor(catalog_, *source.who, block);
        if (role == Role::kWeights) return {.kind = Kind::kWeights};
        if (role == Role::kOptimizerState) return {.kind = Kind::kOptimizerState};
    }
    if (constant_ != nullptr && (key.kind == Kind::kUnplaced || source.who->op == "Const"))
        return {.kind = Kind::kSetup};
    if (key.kind == Kind::kUnplaced && has_buffers_) return {.kind = Kind::kPipeline};
    const bool is_joining = source.who->op.ends_with("ConcatV2") || source.memory == Memory::kNumpy;
    if (key.kind == Kind::kLine && is_joining && locator_.origins.keras_call(source.origin.place) == "predict")
        return {.kind = Kind::kPredict};

    const bool is_compiled = key.kind == Kind::kSetup && source.is_compiling();
    if (key.kind != Kind::kLine && key.kind != Kind::kStep && key.kind != Kind::kPredict && !is_compiled) return key;
    if (stands_out(block)) return {.kind = Kind::kTemporaries};
    const bool is_of_step = !source.is_heap() && (source.is_in_graph() || source.who->taped || source.who->backward);
    return is_of_step && key.kind == Kind::kLine ? PartKey{.kind = Kind::kStep} : key;
}

// One of those that the part is described by: of the origin with the most bytes.
const Block& FullestMoment::leading_block(PartKey key, const Group& group) const {
    // A session's graph has no layers to stand for its many nodes, so there the line does.
    const auto origin_of = [&](const Block& block) {
        const Source& source = locator_.source_of(block);
        return source.who->in_session ? std::pair(OriginId{}, source.who->line) : std::pair(source.id, FrameId{});
    };
    std::map<std::pair<OriginId, FrameId>, Bytes> bytes;
    for (const Block& block : group.blocks.blocks) bytes[origin_of(block)] += block.requested;
    return *std::ranges::max_element(group.blocks.blocks, {}, [&](const Block& block) {
        const Source& source = locator_.source_of(block);
        const bool is_original = key.kind == Kind::kCopy && source.memory == Memory::kNumpy &&
                                 !locator_.origins.is_source_copy(source) &&
                                 locator_.origins.keras_call(source.origin.place).empty();
        return std::tuple(is_original, is_set(source.line), bytes[origin_of(block)], block.requested);
    });
}

// A layer that is called by hand is too large for what this call gave it. In a model, the layer is all there is.
FrameId FullestMoment::line_to_change(const Block& block) const {
    if (const auto variable = variables_.find(block.serial); variable != variables_.end())
        return locator_.attributor.of(variable->second).line;
    const Attribution& who =
        *break_down(locator_.attributor, {.blocks = BlockList(std::vector{block})}).tensors.front().who;
    for (LayerCallId call = who.layer_call; is_set(call) && catalog_[call].outer < call; call = catalog_[call].outer) {
        const bool ran_user_code = !who.stack.empty() && catalog_[catalog_[who.stack.back()].function] == "call";
        if (catalog_[catalog_[call].layer].kind == LayerKind::kModel && !ran_user_code) return who.line;
    }
    return who.running_line();
}

void FullestMoment::add_stage_facts(PartKey key, Part& part) const {
    const auto line_of = [&](PlaceId place) { return locator_.origins.line(catalog_.user_line(place)); };
    if (key.kind == Kind::kReaders) {
        const DatasetStage& stage = interleave_ != nullptr && part.contents.count > 1 ? *interleave_ : *reader_;
        part.holding = {.by = HeldBy::kStage,
                        .line = line_of(stage.place),
                        .bound = stage.buffer_size,
                        .stage = stage.kind,
                        .element_bytes = reader_->element_bytes};
        part.line = part.holding.line;
        part.made_at = line_of(reader_->place);
    } else if (key.kind == Kind::kCopy) {
        part.copied_bytes = copied_->element_bytes;
        part.is_copied_by_keras = !locator_.origins.keras_call(copied_->place).empty();
        part.holding = {.by = HeldBy::kStage, .line = line_of(copied_->place), .stage = StageKind::kSource};
        // A dataset that Keras makes is not the user's to change, but the array is.
        part.line = part.is_copied_by_keras && part.made_at ? part.made_at : part.holding.line;
    } else if (key.kind == Kind::kSetup && constant_ != nullptr) {
        part.constant_bytes = constant_->requested;
        const PlaceId place = locator_.source_of(*constant_).origin.place;
        part.line = part.made_at = line_of(place);
        part.call = locator_.origins.library_call(place);
    }
}

// The weight, its slots, and what the backward pass and the update make of its size.
FullestMoment::Group FullestMoment::like_largest_weight() const {
    Bytes size = 0;
    for (const Block& block : moment_.blocks)
        size = std::max(size, variables_.contains(block.serial) ? block.requested : 0);
    Group group{.blocks = {.variables = moment_.variables}};
    for (const Block& block : moment_.blocks) {
        const Attribution& who = *locator_.source_of(block).who;
        const bool is_weights = variables_.contains(block.serial) || who.backward || is_optimizers(catalog_, who);
        if (block.requested != size || !is_weights) continue;
        group.blocks.blocks.borrow(block);
        group.bytes += size;
    }
    return group;
}

// One outsize weight brings slots, a gradient and an update of its own size. The line to change is then its layer's.
void FullestMoment::add_weight_facts(PartKey key, const Group& group, const Block& leading, Part& part) const {
    const Attribution& who = *locator_.source_of(leading).who;
    const bool comes_with_weight = key.kind == Kind::kOneWeight || who.backward || is_optimizers(catalog_, who) ||
                                   part.contents.role == Role::kOptimizerState;
    if (!comes_with_weight || is_large_by_nature(part)) return;
    const auto is_alike = [&](const Block& block) {
        return block.requested == leading.requested && catalog_[block.site].shape == catalog_[leading.site].shape;
    };
    const Attribution* maker = nullptr;
    for (const Block& block : moment_.blocks) {
        const auto variable = variables_.find(block.serial);
        if (variable == variables_.end() || !is_alike(block)) continue;
        const Attribution& its = locator_.attributor.of(variable->second);
        if (role_of_variable(catalog_, its) != Role::kWeights) continue;
        if (maker != nullptr) return;  // Then it is no single layer's doing.
        maker = &its;
    }
    Bytes alike = 0;
    for (const Block& block : group.blocks.blocks) alike += is_alike(block) ? block.requested : 0;
    if (maker == nullptr || !is_set(maker->layer) || !is_set(maker->line) || alike * 4 < group.bytes * 3) return;
    part.weight_layer = catalog_[catalog_[maker->layer].name];
    part.is_weight_a_table = catalog_[catalog_[maker->layer].class_name].ends_with("Embedding");
    part.line = locator_.origins.line(maker->line);
}

uint64_t FullestMoment::most_of_one_origin(const Group& group) const {
    std::map<OriginId, uint64_t> counts;
    uint64_t most = 0;
    for (const Block& block : group.blocks.blocks) {
        if (!catalog_.is_heap(block.allocator)) most = std::max(most, ++counts[catalog_[block.site].origin]);
    }
    return most;
}

// A node runs once a round, and has one output or several.
uint64_t FullestMoment::loop_rounds(const Group& group) const {
    constexpr uint64_t kManyRounds = 50;
    std::map<OriginId, std::pair<uint64_t, Bytes>> by_node;
    for (const Block& block : group.blocks.blocks) {
        auto& [count, bytes] = by_node[catalog_[block.site].origin];
        ++count;
        bytes += block.requested;
    }
    uint64_t fewest = 0;
    Bytes looped = 0;
    for (const auto& [node, sum] : by_node) {
        if (sum.first < kManyRounds) continue;
        looped += sum.second;
        if (sum.second * 50 >= group.bytes) fewest = fewest == 0 ? sum.first : std::min(fewest, sum.first);
    }
    return looped * 2 >= group.bytes ? fewest : 0;
}

// Whether one call of that layer makes over half of it.
bool FullestMoment::is_one_layers_doing(const Group& group, const Source& leading) const {
    Bytes bytes = 0;
    for (const Block& block : group.blocks.blocks)
        bytes += locator_.source_of(block).who->layer == leading.who->layer ? block.requested : 0;
    return bytes * 2 > group.bytes * std::max<uint64_t>(taped_calls(group, leading), 1);
}

// 0 unless there are several. A line without a layer may stand for many, as in a loop over weights.
uint64_t FullestMoment::taped_calls(const Group& group, const Source& leading) const {
    constexpr uint64_t kManyCalls = 4;
    if (!leading.who->taped || leading.is_in_graph() || !is_set(leading.who->layer)) return 0;
    uint64_t calls = 0;
    for (const Block& block : group.blocks.blocks) calls += catalog_[block.site].origin == leading.id ? 1 : 0;
    return calls >= kManyCalls ? calls : 0;
}

bool FullestMoment::goes_with_weights(const Group& group) const {
    std::set<Bytes> sizes;
    for (const Block& block : moment_.blocks) {
        if (variables_.contains(block.serial)) sizes.insert(block.requested);
    }
    Bytes gradients = 0;
    for (const Block& block : group.blocks.blocks)
        gradients += locator_.source_of(block).who->backward && sizes.contains(block.requested) ? block.requested : 0;
    return gradients * 4 > group.bytes * 3;
}

Chore FullestMoment::chore_of(PartKey key, const Part& part, const Source& source) const {
    if (!device_.empty() || part.constant_bytes > 0) return Chore::kNone;
    const auto passes = [&](std::string_view file, std::string_view function = {}) {
        return locator_.origins.passes(source.origin.place, file, function);
    };
    if (passes("/checkpoint/functional_saver.py", "save") || passes("keras/", "save_weights") ||
        passes("keras/", "save_model"))
        return Chore::kSaving;
    if (source.memory != Memory::kNative && source.memory != Memory::kPython) return Chore::kNone;
    const bool makes_function = passes("/polymorphic_function/") || source.is_compiling();
    return (key.kind == Kind::kSetup && makes_function) || part.holding.is_inside_tensorflow() ? Chore::kTracing
                                                                                               : Chore::kNone;
}

Part FullestMoment::describe(PartKey key, const Group& group) const {
    const Block& leading = leading_block(key, group);
    const Source& source = locator_.source_of(leading);
    Part part{.trend = Trend::kPeak,
              .bytes = group.bytes,
              .contents = locator_.contents_of(group.blocks, source),
              .device = device_,
              .whole = sum_of(moment_).bytes};
    Bytes sampled = 0;
    for (const Block& block : group.blocks.blocks)
        sampled += locator_.source_of(block).is_heap() && block.requested < 2 * kMiB ? block.requested : 0;
    part.is_estimate = source.is_heap() || sampled * 20 > group.bytes;
    part.contents.is_brief = key.kind == Kind::kTemporaries;
    part.holding = locator_.holding_of(key, source, part.contents, part.bytes);
    const bool goes_by_caller = key.kind == Kind::kPredict || key.kind == Kind::kHolder || source.is_heap();
    locator_.add_lines(part, source,
                       goes_by_caller && key.kind != Kind::kTemporaries ? source.line : line_to_change(leading));
    add_stage_facts(key, part);
    part.chore = chore_of(key, part, source);
    if (part.chore != Chore::kNone) part.contents.is_brief = false;
    if (source.line != part.made_at.id && is_set(source.line) && !part.contents.layer.empty() &&
        part.contents.op != "Variable")
        part.ran_at = locator_.origins.line(source.line);
    if (is_model_call_on_many_rows(part, source)) {
        part.rows_at_once = part.contents.shape.front();
        part.line = part.ran_at;
    }
    const bool is_eager_call = part.ran_at && !source.is_in_graph() && !source.is_heap();
    if (is_eager_call && part.line.id == part.made_at.id && !is_one_layers_doing(group, source))
        part.line = part.ran_at;
    if (key.kind == Kind::kStep) part.taped_calls = taped_calls(group, source);
    add_weight_facts(key, group, leading, part);
    part.is_weights_gradient = key.kind == Kind::kStep && goes_with_weights(group);
    if (key.kind == Kind::kPredict) part.holding.count = most_of_one_origin(group);
    if (key.kind == Kind::kStep && source.is_in_graph()) part.loop_rounds = loop_rounds(group);
    catalog_.table<BatchStage>().for_each([&](BatchStageId, const BatchStage& stage) {
        if (!part.contents.shape.empty() && stage.batch_size == part.contents.shape.front())
            part.batch = stage.batch_size;
    });
    return part;
}

// With its tensors on a card, graphs and kernels are most of what a healthy job adds to the host.
bool FullestMoment::is_overhead_beside_gpu(PartKey key, const Group& group, Bytes added) const {
    constexpr Bytes kMostCounted = 2048 * kMiB;
    const Memory memory = locator_.source_of(leading_block(key, group)).memory;
    if (memory != Memory::kNative && memory != Memory::kPython) return false;
    Bytes on_cards = 0;
    for (const MemoryUsage& usage : locator_.recording.usages) {
        if (!catalog_[catalog_[usage.selection.allocator].device].starts_with("/CPU"))
            on_cards += sum_of(usage.at_need()).bytes;
    }
    return group.bytes * 3 < added + std::min(on_cards, kMostCounted);
}

void FullestMoment::add_parts(Parts& parts) const {
    std::map<PartKey, Group> groups;
    Bytes added = sum_of(moment_).bytes;
    for (const Block& block : moment_.blocks) {
        const Source& source = locator_.source_of(block);
        const auto leak = parts.find(locator_.partition.key_of(source));
        // A line has temporaries too. The leak's last blocks are as brief, where the program's end frees them.
        const bool is_leaked = leak != parts.end() && leak->second.grows() &&
                               (leak->first.kind != Kind::kLine || !is_brief(block) ||
                                (!source.is_heap() && source.who->op == leak->second.contents.op));
        Group& group = groups[is_leaked ? leak->first : key_of(block)];
        group.blocks.blocks.borrow(block);
        group.bytes += block.requested;
    }
    added -= std::min(added, groups[{.kind = Kind::kImport}].bytes);
    const auto is_large = [&](const Group& group) { return group.bytes >= kLeastPeak && group.bytes * 3 >= added; };
    bool has_large_part = false;
    for (auto& [key, group] : groups) {
        if (key.kind == Kind::kImport || !is_large(group)) continue;
        has_large_part = true;
        if (device_.empty() && is_overhead_beside_gpu(key, group, added)) continue;
        if (device_.empty() && is_mostly_nonresident(locator_.recording, group.bytes)) continue;
        const auto known = parts.find(key);
        if (known != parts.end() &&
            (known->second.grows() || (known->second.trend == Trend::kPeak && known->second.bytes >= group.bytes)))
            continue;
        group.blocks.variables = moment_.variables;
        parts.insert_or_assign(key, describe(key, group));
    }
    // A weight, its slots and its gradients are three parts, of which none need be large by itself.
    if (const Group group = has_large_part ? Group{} : like_largest_weight(); is_large(group)) {
        const PartKey key{.kind = Kind::kOneWeight};
        if (Part part = describe(key, group); !part.weight_layer.empty()) parts.insert_or_assign(key, std::move(part));
    }
}

}  // namespace

void locate_peaks(const Locator& locator, Parts& parts) {
    const Recording& recording = locator.recording;
    if (recording.host) FullestMoment(locator, *recording.host, {}).add_parts(parts);
    if (!recording.host && recording.heap) FullestMoment(locator, *recording.heap, {}).add_parts(parts);
    const bool is_host_peak_judged = recording.host && !has_nonresident_heap_peak(recording);
    for (const MemoryUsage& usage : recording.usages) {
        const std::string& device = locator.catalog[locator.catalog[usage.selection.allocator].device];
        // What a pool refuses is decided by its own peak.
        if (!is_host_peak_judged || !device.starts_with("/CPU") || usage.stats.refusals > 0)
            FullestMoment(locator, usage, device).add_parts(parts);
    }
}

}  // namespace tfmemprof
