// Everything that events refer to by id: origins, and the facts that explain them.
#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "ledger/fields.h"
#include "ledger/holder_path.h"
#include "ledger/ids.h"
#include "ledger/table.h"

namespace tfmemprof {

// A fact about the whole run, such as its command. A later value replaces an earlier one.
struct Property {
    StringId key{};
    StringId value{};
    TFMEMPROF_FIELDS(key, value)
};

// Whose code a frame runs. All but kUser are library code.
enum class CodeKind : uint8_t { kLibrary, kUser, kGradient, kOptimizer, kInput, kBookkeeping, kTracing, kInitializer };

// Whether a line of the user's is within a loop or a comprehension of its own function.
enum class Nesting : uint8_t { kUnknown, kStraight, kInLoop };

struct Frame {
    StringId file{};
    StringId function{};
    uint32_t line = 0;
    CodeKind kind{};
    StringId source{};  // The line's text, for the user's code only.
    StringId owner{};   // For a library's method, its class. Python 3.10 does not say.
    Nesting nesting{};
    StringId loop_variable{};  // The first one of the innermost `for`.
    TFMEMPROF_FIELDS(file, function, line, kind, source, owner, nesting, loop_variable)
    bool operator==(const Frame&) const = default;
};

// Stacks form a tree, so one id names a whole stack.
struct Stack {
    StackId caller{};
    FrameId frame{};
    TFMEMPROF_FIELDS(caller, frame)
    bool operator==(const Stack&) const = default;
};

enum class LayerKind : uint8_t { kBuiltIn, kCustom, kModel, kOptimizer };

struct Layer {
    StringId name{};
    LayerKind kind{};
    PlaceId constructed{};
    StringId class_name{};
    uint32_t instance = 0;  // Tells it from living layers that are the same in all else, as a loop makes them.
    TFMEMPROF_FIELDS(name, kind, constructed, class_name, instance)
    bool operator==(const Layer&) const = default;
};

// A layer that is running. Frames from `depth` inwards belong to it.
struct LayerCall {
    LayerCallId outer{};
    LayerId layer{};
    uint32_t depth = 0;
    TFMEMPROF_FIELDS(outer, layer, depth)
    bool operator==(const LayerCall&) const = default;
};

// Where a Python thread stood.
struct Place {
    StackId stack{};
    LayerCallId layer_call{};
    bool taped = false;  // A gradient tape was recording.
    PlaceId forward{};   // Of the eager op whose gradient was being computed.
    TFMEMPROF_FIELDS(stack, layer_call, taped, forward)
    bool operator==(const Place&) const = default;
};

// What the op asked the memory for or, from kNative on, what kind of memory a heap sample is.
enum class Purpose : uint8_t {
    kUnknown,
    kOutput,
    kScratch,
    kTransfer,
    kNative,
    kKernelSetup,  // Native too: taken while an eager op or a function was made ready to run.
    kNumpy,
    kPython,
    kMapping,  // Anonymous or shared memory from mmap.
};

struct Origin {
    PlaceId place{};      // Of the eager op, or of the function's caller.
    StringId function{};  // The runtime's unique name for it.
    StringId node{};
    StringId op{};
    Purpose purpose{};
    bool is_workspace =
        false;  // A library's workspace or an autotuner's trial, which is taken only where there is room.
    StringId variable_shape{};  // For a variable's handle, whose `node` is the name that it was saved under, if any.
    StringId variable_dtype{};
    StringId library{};  // Of native memory outside any op: the file whose code called malloc.
    TFMEMPROF_FIELDS(place, function, node, op, purpose, is_workspace, variable_shape, variable_dtype, library)
    bool operator==(const Origin&) const = default;
};

// One variant of one origin on one allocator. The sizes are those of its first block.
struct Site {
    AllocatorId allocator{};
    OriginId origin{};
    StringId shape{};
    StringId dtype{};
    Bytes requested = 0;
    Bytes granted = 0;
    bool pooled = false;  // Carved from a pool, so that its address matters.
    TFMEMPROF_FIELDS(allocator, origin, shape, dtype, requested, granted, pooled)
    bool operator==(const Site&) const = default;
};

// How much of the memory from before the recording an allocator could tell.
enum class Preexisting : uint8_t { kCounted, kPartlyCounted, kUnknown };

// In the order of TensorFlow's AllocatorMemoryType.
enum class MemoryType : uint8_t { kUnknown, kDevice, kHostPageable, kHostPinned };

struct Allocator {
    StringId name{};
    StringId device{};  // None for the heap, whose blocks are weighted samples.
    Bytes limit = 0;    // 0 if it has none.
    Preexisting earlier{};
    MemoryType memory{};
    TFMEMPROF_FIELDS(name, device, limit, earlier, memory)
};

struct GraphNode {
    StringId name{};
    StringId op{};
    PlaceId place{};  // For a backward node, that of its forward node.
    bool backward = false;
    bool inferred = false;  // The place was taken from a neighbour.
    std::vector<StringId> callees;
    StringId shape{};  // Of its first output, with 0 for a side that was not known.
    StringId dtype{};
    uint32_t dtype_size = 0;
    TFMEMPROF_FIELDS(name, op, place, backward, inferred, callees, shape, dtype, dtype_size)
};

struct Graph {
    StringId function{};  // As in Origin.
    StringId name{};      // As the user knows it.
    std::vector<GraphNode> nodes;
    TFMEMPROF_FIELDS(function, name, nodes)
};

// One component of a dataset stage that builds batches.
struct BatchStage {
    PlaceId place{};
    Bytes element_bytes = 0;
    uint64_t batch_size = 0;
    TFMEMPROF_FIELDS(place, element_bytes, batch_size)
    bool operator==(const BatchStage&) const = default;
};

enum class StageKind : uint8_t {
    kOther,
    kSource,
    kShuffle,
    kPrefetch,
    kCache,
    kInterleave,
    kReader,
    kCopyToDevice,
    kMaps,    // Those right before the shuffle at this place: how many, and the size of what the first is given.
    kGroups,  // group_by_window, which bucket_by_sequence_length uses too.
    kUnique,
};

struct DatasetStage {
    PlaceId place{};
    StageKind kind{};
    StringId name{};           // As in a profile. A stage has one entry for this, and one for the rest.
    uint64_t buffer_size = 0;  // In elements; 0 if it has no buffer, or TensorFlow chooses. For interleave, its cycle.
    Bytes element_bytes =
        0;  // 0 if the shapes vary. For a source, all that it copied. For a reader of files, its buffer.
    TFMEMPROF_FIELDS(place, kind, name, buffer_size, element_bytes)
    bool operator==(const DatasetStage&) const = default;
};

// A value that XLA has placed within a buffer, and the positions in its schedule between which it lives.
struct CompiledValue {
    StringId node{};
    StringId op{};
    StringId shape{};
    StringId dtype{};
    Bytes offset = 0;
    Bytes size = 0;
    uint64_t from = 0;
    uint64_t until = 0;
    TFMEMPROF_FIELDS(node, op, shape, dtype, offset, size, from, until)
};

// One block that a compiled function asks for.
struct CompiledBuffer {
    StringId function{};  // As in Origin. None for a cluster that TensorFlow chose to compile.
    Bytes size = 0;
    std::vector<CompiledValue> values;
    TFMEMPROF_FIELDS(function, size, values)
};

// A copy is a cheap snapshot; see Table.
class Catalog {
public:
    // A table's position is its record type on disk: add tables at the end only.
    using Tables =
        std::tuple<Table<StringId, std::string>, Table<PropertyId, Property>, Table<FrameId, Frame>,
                   Table<StackId, Stack>, Table<LayerId, Layer>, Table<LayerCallId, LayerCall>, Table<PlaceId, Place>,
                   Table<OriginId, Origin>, Table<SiteId, Site>, Table<AllocatorId, Allocator>, Table<GraphId, Graph>,
                   Table<BatchStageId, BatchStage>, Table<DatasetStageId, DatasetStage>,
                   Table<CompiledBufferId, CompiledBuffer>, Table<HolderPathId, HolderPath>>;
    static constexpr size_t kTableCount = std::tuple_size_v<Tables>;

    template <class Entry, size_t kAt = 0>
    static constexpr size_t position() {
        using Candidate = std::tuple_element_t<kAt, Tables>;
        if constexpr (std::is_same_v<Entry, typename Candidate::EntryType> ||
                      std::is_same_v<Entry, typename Candidate::IdType>) {
            return kAt;
        } else {
            return position<Entry, kAt + 1>();
        }
    }

    template <class Entry>
    auto add(Entry entry) {
        ++revision_;
        return std::get<position<Entry>()>(tables_).add(std::move(entry));
    }

    // See Table::replace.
    void replace_string(StringId id, std::string text) { std::get<0>(tables_).replace(id, std::move(text)); }

    // The table of an entry type or of an id type.
    template <class Entry>
    const auto& table() const {
        return std::get<position<Entry>()>(tables_);
    }

    template <class Id>
    const auto& operator[](Id id) const {
        return table<Id>()[id];
    }

    const Tables& tables() const { return tables_; }
    // Changes whenever an entry is added.
    uint64_t revision() const { return revision_; }

    std::string_view property(std::string_view key) const;
    // A property as a number; 0 if there is none.
    uint64_t number(std::string_view key) const;
    // The most that the process may have; 0 if that is not known.
    Bytes memory_limit() const { return number("memory_limit"); }
    // Whether the figures come from readings now and then, instead of from the allocators' hooks.
    bool is_sampled() const { return !property("sampled_because").empty(); }
    bool is_simulated() const { return !property("simulated_cards").empty(); }
    bool is_imported() const { return !property("imported").empty(); }
    double unix_seconds(Micros time) const { return seconds(number("start_unix_micros") + time); }
    // Outermost first.
    std::vector<FrameId> frames(StackId stack) const;
    // The innermost frame that is the user's.
    FrameId user_line(PlaceId place) const;
    bool is_heap(AllocatorId allocator) const { return is_set(allocator) && !is_set((*this)[allocator].device); }

private:
    Tables tables_;
    uint64_t revision_ = 0;
};

}  // namespace tfmemprof
