// Evidence of what a program does over and over, and of who holds its memory, added up by line.
#pragma once

#include <array>
#include <vector>

#include "ledger/fields.h"
#include "ledger/ids.h"

namespace tfmemprof {

enum class ObservationKind : uint8_t {
    kTrace,        // Subject: the function. Detail: how an argument differed, then a space and its name.
    kCompilation,  // Subject: the function.
    kKernel,       // Subject: the eager op.
    kModel,        // Subject: its class.
    kCustomGradient,
    kPyFunction,
    kGraphOp,      // Added after a session had run the graph. Subject: its type.
    kCall,         // Subject: "fit", "evaluate", "predict", "epoch", "compile", "load", "session" and the like.
    kThreadStart,  // Subject: the function that the thread runs.
    kProcessStart,
    kCallback,         // A Keras callback was made. Subject: its class.
    kUnexplainedRise,  // RSS rose outside all that we follow while the main thread was here. Count: the bytes.
    kDoubt,            // Of a simulation. Detail: its name. Origin: the op.
    kBatchSize,        // A dataset, or Keras for its arrays, was told one. Subject: the number.
    // The rest are states: a later one replaces the earlier one.
    kTape = 16,  // Detail: "entered", "open" or "kept".
    kPinnedGraphs,
    kLiveModels,     // The most from one place at one time.
    kLiveThreads,    // Those from one line that still run. Subject: as at their start.
    kLiveProcesses,  // The same for child processes.
    kCardReading,    // NVML's highest figure. Subject: the card's devices, with commas. Count: their pools just then.
    // Who holds the blocks from `place`. Subject: the path. Detail: the container's type. Line: where they are stored.
    kHeldByName = 32,
    kHeldByGradient,
    kHeldByPyFunction,
    kHeldByGarbage,
};

// Why a simulation may differ from a real card: what an unknown value has decided, a call that is not modelled, or
// work that a step limit has skipped.
enum class Doubt : uint8_t {
    kShape,
    kBranch,
    kCompiledBranch,
    kUnmodelledCall,
    kSkippedBatches,
    kSkippedEpochs,
    kSkippedProgram
};
constexpr std::array<std::string_view, 7> kDoubtNames{"shape",           "branch",         "compiled branch", "call",
                                                      "skipped batches", "skipped epochs", "skipped program"};

struct Observation {
    ObservationKind kind{};
    FrameId line{};
    StringId subject{};
    StringId detail{};
    uint64_t count = 0;
    Bytes bytes = 0;
    PlaceId place{};
    Micros last = 0;      // The ledger fills this in.
    HolderPathId path{};  // Of a holder by name.
    OriginId origin{};
    TFMEMPROF_FIELDS(kind, line, subject, detail, count, bytes, place, last, path, origin)

    bool is_state() const { return kind >= ObservationKind::kTape; }
    bool is_holder() const { return kind >= ObservationKind::kHeldByName; }
};

class Observations {
public:
    static constexpr size_t kCapacity = 4096;

    // False if it is full. Half of the room is kept from kernels, of which any program has many.
    bool add(const Observation& observation) {
        const Observation key = observation.is_holder()
                                    ? Observation{.kind = ObservationKind::kHeldByName, .place = observation.place}
                                    : Observation{.kind = observation.kind,
                                                  .line = observation.line,
                                                  .subject = observation.subject,
                                                  .detail = observation.detail,
                                                  .origin = observation.origin};
        const auto found = positions_.find(Hash{}(key));
        if (found == positions_.end()) {
            if (all_.size() >= (observation.kind == ObservationKind::kKernel ? kCapacity / 2 : kCapacity)) return false;
            positions_[Hash{}(key)] = all_.size();
            all_.push_back(observation);
            return true;
        }
        Observation& known = all_[found->second];
        const uint64_t earlier = observation.is_state() ? 0 : known.count;
        (known = observation).count += earlier;
        return true;
    }

    // In order of first sight.
    const std::vector<Observation>& all() const { return all_; }

private:
    std::vector<Observation> all_;
    FlatMap<uint64_t, size_t> positions_;
};

}  // namespace tfmemprof
