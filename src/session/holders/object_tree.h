// A spanning tree of the objects that some roots reach, which tells who holds a suspect's memory. It grows
// breadth first, so paths are short, and puts off any branch that takes much of the effort and yields nothing.
// It holds no reference, so it must not outlive one hold of the GIL.
#pragma once

#include <optional>
#include <vector>

#include "session/holders/scratch.h"
#include "session/holders/stopwatch.h"
#include "session/holders/targets.h"

namespace tfmemprof {

class ObjectTree {
public:
    struct Branch {
        uint32_t root = 0;             // As `add_root` numbered it.
        std::vector<PyObject*> chain;  // From that root to one of the targets.
        size_t container = 0;          // The position in the chain at which they spread out, or of the only one.
        uint64_t count = 0;            // Of tensors and arrays, or of samples.
        Bytes bytes = 0;
    };

    explicit ObjectTree(Targets& targets) : targets_(targets) {}

    // It is entered only as a root. Nor are modules and classes ever entered otherwise.
    void fence(PyObject* object);
    // The root's number; none if it holds nothing, is a root already or has been reached.
    std::optional<uint32_t> add_root(PyObject* object);
    bool knows(PyObject* object) { return nodes_.slot_of(object) != kNoEntry; }
    // From the roots added since the last call, until the tree has `most` objects. False if it gave up.
    bool grow(uint32_t most, Deadline deadline);

    uint32_t size() const { return nodes_.size(); }
    // Among the objects from number `first` up to `end`.
    uint64_t count_instances(PyTypeObject* type, uint32_t first, uint32_t end) const;
    // None unless one root holds a good part of the suspect.
    std::optional<Branch> branch_holding(const Suspect& suspect) const;

private:
    enum class State : uint8_t { kFence, kPending, kDone };

    struct Node {
        PyObject* object = nullptr;
        uint32_t parent = kNoEntry;  // Always an earlier node.
        uint32_t next = kNoEntry;    // In the queue.
        uint32_t taken = 0;          // How many of its references have been followed.
        uint32_t effort = 0;         // References followed since the last review,
        uint32_t finds = 0;          // and the targets among them, or that the samples among them stand for.
        uint8_t delay = 0;           // How often it has been put off.
        State state = State::kPending;
        bool is_put_off = false;  // By the latest review.
    };

    struct Found {
        uint32_t node = 0;
        Bytes size = 0;
        Targets::Sample sample;  // None for a tensor or an array.
    };

    // What a node and all below it have of one suspect.
    struct Load {
        Bytes bytes = 0;
        uint32_t count = 0;
        uint32_t heaviest = kNoEntry;
    };

    bool leads_on(PyObject* object) const;
    uint32_t note_finds(uint32_t at, Bytes size, std::span<const Targets::Sample> samples);
    // True if it is a tensor or an array that is wanted.
    bool reach(PyObject* object, uint32_t parent);
    void expand(uint32_t at, Deadline& deadline);
    void enqueue(uint32_t at);
    bool refill_queue();
    void put_off_barren_branches();
    bool is_of(const Suspect& suspect, const Found& found) const;
    // `is_selected` has a flag for each of `found_`. `loads` has an entry for each node, and one above the roots.
    void compute_loads(const std::vector<bool>& is_selected, ScratchArray<Load>& loads) const;
    Bytes sum_sizes(const std::vector<bool>& is_selected) const;
    void filter_by_address(const Suspect& suspect, std::vector<bool>& is_selected) const;
    static std::vector<uint32_t> way_to_container(const ScratchArray<Load>& loads);
    std::vector<bool> nodes_under(uint32_t container) const;
    bool is_unfinished(const std::vector<bool>& is_under) const;
    bool is_of_main_kind(const Suspect& suspect, const std::vector<bool>& is_under) const;
    bool grows_with(const Suspect& suspect, const std::vector<bool>& is_under) const;
    Branch branch_to(uint32_t container, uint32_t example) const;

    Targets& targets_;
    ObjectTable<Node> nodes_;
    ScratchArray<Found> found_{kMostObjects};
    uint32_t first_ = 0;  // The nodes before it are from earlier calls of `grow`.
    uint32_t most_ = kMostObjects;
    uint32_t head_ = kNoEntry;
    uint32_t tail_ = kNoEntry;
    uint64_t effort_ = 0;  // Since the last review.
};

}  // namespace tfmemprof
