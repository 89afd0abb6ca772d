// One part of a rise or of a peak, with all that is known of it. It refers to no recording, so that a cause can be
// tested on facts built by hand.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/attribution/roles.h"
#include "analysis/peak/accounts.h"
#include "diagnosis/finding.h"
#include "diagnosis/words.h"
#include "ledger/holder_path.h"

namespace tfmemprof {

struct Line {
    FrameId id{};
    std::string place;  // "train.py:21"
    std::string source;
    std::string function;

    bool mentions(std::string_view word) const { return source.find(word) != std::string::npos; }
    explicit operator bool() const { return is_set(id); }
};

enum class Trend : uint8_t {
    kLeak,
    kCollected,  // It piled up until a garbage collection took it away.
    kBounded,    // Its holder has a bound, or it levelled off.
    kPeak,       // It is a large part of the moment when memory was fullest.
};

// What it is, going by its largest blocks.
struct Contents {
    Memory memory{};
    bool is_unsampled = false;  // Only a total is known, which has NumPy's arrays and the native heap in one.
    uint64_t count = 0;         // 0 if it is not known.
    Bytes each = 0;
    std::string dtype;
    std::vector<uint64_t> shape;
    std::string op;
    std::string layer;
    Role role = Role::kOther;
    bool are_large = false;  // Of the heap: most of it is in blocks of megabytes.
    bool is_brief = false;
    bool is_setup = false;  // Taken to load, trace, compile or make weights.
};

// Between the user's line and the allocation.
struct LibraryCall {
    std::string name;                    // As the user wrote it, where that can be told: "plt.figure".
    std::string package;                 // "matplotlib"
    std::vector<std::string> functions;  // All the way down.
    std::string callback;                // Keras's own callback that it ran in: "TensorBoard.on_epoch_end".
    std::string called_by_callback;      // The first public function that it went on to.

    bool is_foreign() const { return !package.empty() && package != "tensorflow" && !package.ends_with("keras"); }
    bool passes(std::string_view function) const { return std::ranges::find(functions, function) != functions.end(); }
};

struct PathLink {
    LinkKind kind{};
    std::string name;
    std::string type;
    Line function;
};

enum class HeldBy : uint8_t {
    kUnknown,
    kName,
    kGradientRegistry,
    kPyFunctionRegistry,
    kGarbage,
    kTape,
    kStage,
    kThreads,
    kProcesses,
    kMalloc,
    kQueue,    // Of TensorFlow's. This is inferred: the program fills one, and no name holds them.
    kPredict,  // Until the call returns.
    kStep,     // Until its backward pass.
};

struct Holding {
    HeldBy by{};
    Line line;           // That stores it, or that made or configured the holder.
    uint64_t count = 0;  // Of what a container holds; or of tapes, threads or processes.
    Bytes bytes = 0;
    uint64_t bound = 0;
    bool is_count_stale = false;  // The job ran on after it was taken, or the search was incomplete.
    // Of a name.
    std::string path;
    std::string container;  // "list"
    std::string element;    // "tensor"
    std::string array;      // "float32 [32,768]", of one of its arrays.
    std::vector<PathLink> links;
    size_t to_container = 0;  // So many of the links lead to it.
    HolderPathId recorded_path{};
    std::string owner;  // The class of the library's object whose own part the container is: "ThreadPoolExecutor".
    // Of a tape: "entered", "open" or "kept".
    std::string tape;
    // Of a stage.
    StageKind stage{};
    Bytes element_bytes = 0;

    // Of one object, as opposed to a container of many.
    bool is_plain_name() const { return by == HeldBy::kName && container == "name"; }
    bool is_inside_tensorflow() const { return words::public_path(path) != path; }
    // The link to one of the container's entries, if that is an object with the memory somewhere inside.
    const PathLink* entry() const {
        const bool is_object =
            to_container > 0 && to_container + 1 < links.size() && links[to_container + 1].kind == LinkKind::kAttribute;
        if (!is_object) return nullptr;
        const PathLink& link = links[to_container];
        return link.type.ends_with("Variable") || link.type == "method" ? nullptr : &link;
    }
    // The last one of that kind; null if there is none.
    const PathLink* link(LinkKind kind) const {
        const auto found =
            std::find_if(links.rbegin(), links.rend(), [&](const PathLink& of) { return of.kind == kind; });
        return found == links.rend() ? nullptr : &*found;
    }
};

enum class Activity : uint8_t {
    kGraphOp,
    kTrace,
    kPyFunction,
    kCompilation,
    kKernel,
    kNewShape,
    kNewFetches,
    kProfiler,  // It was started once, and records every op from then on.
    kModel,
    kCustomGradient,
    kKerasCompile,
    kLoad,
    kSession
};

// oneDNN's kernels for new shapes take up to this much in a healthy job.
inline constexpr Bytes kUsualKernelCache = 16 * kMiB;

inline bool is_run_by_onednn(std::string_view op) {
    return op.find("Conv") != std::string::npos || op.find("MatMul") != std::string::npos || op == "Einsum";
}

// What the part's lines do over and over.
struct Repetition {
    Activity activity{};
    Line line;
    uint64_t count = 0;   // 0 if it was not counted.
    uint64_t rounds = 0;  // How often the line ran, if that follows.
    std::string subject;  // As in Observation.
    std::string detail;
    std::string keras_call;  // "fit", "evaluate" or "predict", if that did it and not the user.
};

// The program's own unit of repeated work.
struct Cycle {
    std::string name;  // "step", "epoch", "trial", "call of predict"
    uint64_t count = 0;
};

// Work of TensorFlow's that takes memory on the host in any job, and that the user has no line to change for.
enum class Chore : uint8_t { kNone, kTracing, kSaving };

struct Part {
    Trend trend{};
    Bytes bytes = 0;
    bool is_estimate = false;
    bool is_notable = true;  // Otherwise it is reported only if a cause knows more of it.
    Contents contents;
    Line line;  // The one to edit.
    Line made_at;
    Line ran_at;  // Of `call`, where `made_at` is in a layer's code or constructed the layer.
    LibraryCall call;
    Holding holding;
    std::vector<Repetition> repetitions;  // The most frequent first.

    // Of growth.
    std::optional<GrowthRate> rate;
    std::optional<Cycle> cycle;
    std::vector<StackShare> shares;
    std::vector<OriginId> origins;
    Bytes from_tracing = 0;
    Bytes kept_by_malloc = 0;  // Free, but held apart by the part's blocks. It is in `bytes`.
    Bytes most_in_use = 0;     // Where malloc is the holder: what the program needed,
    Bytes freed = 0;           // and how much of that it freed again.
    uint64_t pinned_graphs = 0;
    bool clears_session = false;
    bool closes_figures = false;
    bool is_joined_anew = false;           // It is one block, which each round replaces with a longer one.
    std::vector<std::string> keras_calls;  // Of "fit", "evaluate" and "predict", those that its lines keep calling.

    // Of a peak.
    Chore chore{};
    std::string device;        // Empty for the whole process.
    Bytes whole = 0;           // All that was live then.
    Bytes constant_bytes = 0;  // The largest constant in a graph.
    Bytes copied_bytes = 0;    // Of arrays that a dataset was made from.
    bool is_copied_by_keras = false;
    bool is_weights_gradient = false;
    std::string weight_layer;  // If most of it has the shape of one weight: that weight's layer.
    bool is_weight_a_table = false;
    uint64_t loop_rounds = 0;   // Of a loop in a graph, whose every round left a block.
    uint64_t taped_calls = 0;   // Of one layer or line, whose results one eager tape keeps.
    uint64_t rows_at_once = 0;  // Of a model that is called by hand on more than a usual batch.
    uint64_t batch = 0;         // If the first dimension is the batch.

    bool grows() const { return trend == Trend::kLeak || trend == Trend::kCollected; }
    const Repetition* repeats(Activity activity) const {
        const auto found = std::ranges::find(repetitions, activity, &Repetition::activity);
        return found == repetitions.end() ? nullptr : &*found;
    }
};

}  // namespace tfmemprof
