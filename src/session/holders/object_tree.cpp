#include "session/holders/object_tree.h"

#include <algorithm>

#include "probe/python/exit_callbacks.h"

namespace tfmemprof {
namespace {

// A container is taken in batches, each as large as all before it.
constexpr uint32_t kFirstBatch = 64;
constexpr uint64_t kEffortBeforeFirstReview = 4096;
// A branch is put off if it took an eighth of the effort, unless one reference in 64 led to a target.
constexpr uint64_t kShareOfHugeBranch = 8;
constexpr uint64_t kMostEffortPerFind = 64;
// A longer way to the container runs along a linked list.
constexpr size_t kLongestWay = 48;
// A sample stands for some thousands of small objects.
constexpr uint32_t kFindsPerSample = 512;

}  // namespace

void ObjectTree::fence(PyObject* object) {
    if (object == nullptr || nodes_.is_full()) return;
    uint32_t& slot = nodes_.slot_of(object);
    if (slot != kNoEntry) return;
    slot = nodes_.size();
    nodes_.push({.object = object, .state = State::kFence});
}

bool ObjectTree::leads_on(PyObject* object) const {
    if (targets_.is_tensor(object)) return false;
    return python::is_traversable(object) || (targets_.is_array(object) && python::base_of_array(object) != nullptr);
}

uint32_t ObjectTree::note_finds(uint32_t at, Bytes size, std::span<const Targets::Sample> samples) {
    if (size > 0 && !found_.is_full()) found_.push({.node = at, .size = size});
    for (const Targets::Sample& sample : samples) {
        if (!found_.is_full()) found_.push({.node = at, .size = sample.block->weight, .sample = sample});
        targets_.claim(sample);
    }
    return (size > 0 ? 1 : 0) + (samples.empty() ? 0 : kFindsPerSample);
}

std::optional<uint32_t> ObjectTree::add_root(PyObject* object) {
    if (object == nullptr || nodes_.is_full() || PyModule_Check(object)) return std::nullopt;
    const Bytes size = targets_.wanted_size_of(object);
    const auto samples = targets_.samples_of(object);
    const bool is_inner = leads_on(object);
    if (size == 0 && samples.empty() && !is_inner) return std::nullopt;
    uint32_t& slot = nodes_.slot_of(object);
    if (slot != kNoEntry && nodes_[slot].state != State::kFence) return std::nullopt;
    slot = nodes_.size();
    nodes_.push({.object = object, .state = is_inner ? State::kPending : State::kDone});
    note_finds(slot, size, samples);
    return slot;
}

bool ObjectTree::reach(PyObject* object, uint32_t parent) {
    if (PyType_Check(object)) return false;
    const Bytes size = targets_.wanted_size_of(object);
    const auto samples = targets_.samples_of(object);
    const bool is_inner = leads_on(object);
    if ((size == 0 && samples.empty() && !is_inner) || PyModule_Check(object)) return false;
    uint32_t& slot = nodes_.slot_of(object);
    if (slot != kNoEntry) return false;
    slot = nodes_.size();
    nodes_.push({.object = object,
                 .parent = parent,
                 .delay = nodes_[parent].delay,
                 .state = is_inner ? State::kPending : State::kDone});
    if (is_inner) enqueue(slot);
    nodes_[parent].finds += note_finds(slot, size, samples);
    return size > 0;
}

// The collector's protocol cannot resume, so each batch steps over the earlier ones.
void ObjectTree::expand(uint32_t at, Deadline& deadline) {
    Node& node = nodes_[at];
    const uint32_t start = node.taken;
    uint32_t wanted = 0;
    uint32_t end = start + std::max(start, kFirstBatch);
    uint32_t position = 0;
    node.state = State::kDone;
    const auto follow = [&](PyObject* referent) {
        if (node.state == State::kPending) return false;
        if (position++ < start) return true;
        // A container of targets is taken whole, or another with the same ones might get a part of them.
        if (node.taken == end && wanted * 4 >= end - start) end *= 2;
        if (node.taken == end || nodes_.size() >= most_ || deadline.has_passed()) {
            node.state = State::kPending;
            return false;
        }
        ++node.taken;
        wanted += reach(referent, at) ? 1 : 0;
        return true;
    };
    if (targets_.is_array(node.object) && python::base_of_array(node.object) != nullptr)
        follow(python::base_of_array(node.object));
    for (PyObject* list : python::hidden_lists_of(node.object)) {
        if (list != nullptr) follow(list);
    }
    if (node.object == python::exit_callbacks()) {
        python::for_each_exit_referent(follow);
    } else {
        python::for_each_referent(node.object, follow);
    }
    node.effort += node.taken - start;
    effort_ += node.taken - start;
    if (node.state == State::kPending) enqueue(at);
}

void ObjectTree::enqueue(uint32_t at) {
    nodes_[at].next = kNoEntry;
    (head_ == kNoEntry ? head_ : nodes_[tail_].next) = at;
    tail_ = at;
}

// With the pending nodes that have been put off least. False if none is pending.
bool ObjectTree::refill_queue() {
    head_ = kNoEntry;
    uint8_t least = UINT8_MAX;
    for (uint32_t at = first_; at < nodes_.size(); ++at) {
        const Node& node = nodes_[at];
        if (node.state != State::kPending || node.delay > least) continue;
        if (node.delay < least) head_ = kNoEntry;
        least = node.delay;
        enqueue(at);
    }
    return head_ != kNoEntry;
}

// Only the innermost huge branch is blamed, so `trainer.corpus` is put off and `trainer.history` is not.
void ObjectTree::put_off_barren_branches() {
    const auto is_fruitful = [](const Node& node) {
        return node.finds > 0 && node.finds * kMostEffortPerFind >= node.effort;
    };
    for (uint32_t at = nodes_.size(); at-- > first_;) {
        Node& node = nodes_[at];
        node.is_put_off = node.effort * kShareOfHugeBranch >= effort_;
        if (node.is_put_off || node.parent == kNoEntry) continue;
        nodes_[node.parent].effort += node.effort;
        nodes_[node.parent].finds += node.finds;
    }
    for (uint32_t at = first_; at < nodes_.size(); ++at) {
        Node& node = nodes_[at];
        const bool follows_parent = node.parent != kNoEntry && nodes_[node.parent].is_put_off;
        node.is_put_off = (node.is_put_off || follows_parent) && !is_fruitful(node);
        node.delay += node.is_put_off ? 1 : 0;
        node.effort = node.finds = 0;
    }
    effort_ = 0;
    head_ = kNoEntry;
}

bool ObjectTree::grow(uint32_t most, Deadline deadline) {
    most_ = most;
    head_ = kNoEntry;
    effort_ = 0;
    // A review passes over the whole tree, so they come ever more seldom.
    uint64_t effort_before_review = kEffortBeforeFirstReview;
    bool is_complete = !nodes_.is_full();
    while (is_complete && (head_ != kNoEntry || refill_queue())) {
        is_complete = nodes_.size() < most_ && !deadline.has_passed();
        if (!is_complete) break;
        const uint32_t at = head_;
        head_ = nodes_[at].next;
        expand(at, deadline);
        if (effort_ < effort_before_review) continue;
        put_off_barren_branches();
        effort_before_review += effort_before_review / 2;
    }
    first_ = nodes_.size();
    return is_complete;
}

uint64_t ObjectTree::count_instances(PyTypeObject* type, uint32_t first, uint32_t end) const {
    uint64_t count = 0;
    for (uint32_t at = first; at < end; ++at) count += PyObject_TypeCheck(nodes_[at].object, type) ? 1 : 0;
    return count;
}

ObjectTree::Branch ObjectTree::branch_to(uint32_t container, uint32_t example) const {
    Branch branch;
    size_t beyond_container = 0;
    for (uint32_t at = example; at != kNoEntry; at = nodes_[at].parent) {
        if (at == container) beyond_container = branch.chain.size();
        branch.chain.push_back(nodes_[at].object);
        branch.root = at;
    }
    std::reverse(branch.chain.begin(), branch.chain.end());
    branch.container = branch.chain.size() - 1 - beyond_container;
    return branch;
}

bool ObjectTree::is_of(const Suspect& suspect, const Found& found) const {
    if (found.sample.suspect != nullptr) return found.sample.suspect == &suspect;
    return targets_.belongs_to(suspect, nodes_[found.node].object, found.size);
}

// From the heaviest root to where the load spreads out, or else to where it first gets less.
std::vector<uint32_t> ObjectTree::way_to_container(const ScratchArray<Load>& loads) {
    std::vector<uint32_t> way{loads[loads.size() - 1].heaviest};
    for (uint32_t next = loads[way[0]].heaviest;
         next != kNoEntry && loads[next].bytes * 3 > loads[way.back()].bytes * 2; next = loads[next].heaviest)
        way.push_back(next);
    const Bytes whole = loads[way[0]].bytes;
    if (way.size() > kLongestWay) std::erase_if(way, [&](uint32_t at) { return loads[at].bytes < whole; });
    return way;
}

std::vector<bool> ObjectTree::nodes_under(uint32_t container) const {
    std::vector<bool> is_under(nodes_.size());
    is_under[container] = true;
    for (uint32_t at = container + 1; at < nodes_.size(); ++at)
        is_under[at] = nodes_[at].parent != kNoEntry && is_under[nodes_[at].parent];
    return is_under;
}

bool ObjectTree::is_unfinished(const std::vector<bool>& is_under) const {
    for (uint32_t at = 0; at < nodes_.size(); ++at) {
        if (is_under[at] && nodes_[at].state == State::kPending) return true;
    }
    return false;
}

// Python's objects that were found say nothing of native memory that was not.
bool ObjectTree::is_of_main_kind(const Suspect& suspect, const std::vector<bool>& is_under) const {
    if (suspect.bytes_of_python() * 2 >= suspect.bytes) return true;
    uint32_t natives = 0;
    for (uint32_t at = 0; at < found_.size(); ++at) {
        const Found& found = found_[at];
        natives += found.sample.suspect == &suspect && is_under[found.node] && !found.sample.block->is_pythons ? 1 : 0;
    }
    return natives >= Suspect::kFewestHeld;
}

// Whether these are a good part of the line's Python objects, and were made while the bulk of its memory was.
bool ObjectTree::grows_with(const Suspect& suspect, const std::vector<bool>& is_under) const {
    Bytes so_far = 0;
    Serial middle = 0;
    for (const SampledBlock& block : suspect.samples) {
        if (so_far * 2 < suspect.bytes) middle = block.serial;
        so_far += block.weight;
    }
    std::array<Bytes, 2> halves{};
    for (uint32_t at = 0; at < found_.size(); ++at) {
        const Found& found = found_[at];
        if (found.sample.suspect == &suspect && is_under[found.node])
            halves[found.sample.block->serial > middle ? 1 : 0] += found.size;
    }
    const Bytes both = halves[0] + halves[1];
    return both * 3 >= suspect.bytes_of_python() && std::min(halves[0], halves[1]) * 8 >= both;
}

void ObjectTree::compute_loads(const std::vector<bool>& is_selected, ScratchArray<Load>& loads) const {
    const uint32_t top = nodes_.size();
    loads.fill({});
    for (uint32_t at = 0; at < found_.size(); ++at) {
        if (!is_selected[at]) continue;
        loads[found_[at].node].bytes += found_[at].size;
        ++loads[found_[at].node].count;
    }
    for (uint32_t at = top; at-- > 0;) {
        if (loads[at].bytes == 0) continue;
        Load& above = loads[std::min(nodes_[at].parent, top)];
        above.bytes += loads[at].bytes;
        above.count += loads[at].count;
        if (above.heaviest == kNoEntry || loads[at].bytes >= loads[above.heaviest].bytes) above.heaviest = at;
    }
}

Bytes ObjectTree::sum_sizes(const std::vector<bool>& is_selected) const {
    Bytes total = 0;
    for (uint32_t index = 0; index < found_.size(); ++index) total += is_selected[index] ? found_[index].size : 0;
    return total;
}

// Other containers may hold objects of the same size. Only some addresses are known, so they choose the container,
// and sizes still count its contents.
void ObjectTree::filter_by_address(const Suspect& suspect, std::vector<bool>& is_selected) const {
    if (suspect.addresses.empty()) return;
    std::vector<bool> is_confirmed(found_.size());
    for (uint32_t index = 0; index < found_.size(); ++index)
        is_confirmed[index] = is_selected[index] && targets_.has_address_of(suspect, nodes_[found_[index].node].object);
    const auto confirmed_count = static_cast<uint32_t>(std::ranges::count(is_confirmed, true));
    if (confirmed_count == 0) {
        for (uint32_t index = 0; index < found_.size(); ++index) {
            is_selected[index] =
                is_selected[index] && !targets_.has_address_of_other(suspect, nodes_[found_[index].node].object);
        }
    }
    if (confirmed_count < Suspect::kFewestHeld) return;
    ScratchArray<Load> loads(nodes_.size() + 1);
    compute_loads(is_confirmed, loads);
    // The innermost object on that path that accounts for most of the suspect.
    for (std::vector<uint32_t> path = way_to_container(loads); !path.empty(); path.pop_back()) {
        const std::vector<bool> is_under = nodes_under(path.back());
        std::vector<bool> is_kept(found_.size());
        for (uint32_t index = 0; index < found_.size(); ++index)
            is_kept[index] = is_selected[index] && is_under[found_[index].node];
        if (!suspect.is_mostly(sum_sizes(is_kept))) continue;
        is_selected = std::move(is_kept);
        return;
    }
}

std::optional<ObjectTree::Branch> ObjectTree::branch_holding(const Suspect& suspect) const {
    std::vector<bool> is_its(found_.size());
    for (uint32_t at = 0; at < found_.size(); ++at) is_its[at] = is_of(suspect, found_[at]);
    filter_by_address(suspect, is_its);
    const Bytes total = sum_sizes(is_its);
    if (total == 0 || !(suspect.is_mostly(total) || suspect.is_sampled())) return std::nullopt;

    ScratchArray<Load> loads(nodes_.size() + 1);
    compute_loads(is_its, loads);
    const std::vector<uint32_t> way = way_to_container(loads);
    const Load& of_root = loads[way.front()];
    const uint32_t container = way.back();
    const std::vector<bool> is_under = nodes_under(container);

    const bool may_have_more = suspect.is_sampled() && !suspect.is_mostly(total) &&
                               is_of_main_kind(suspect, is_under) &&
                               (targets_.has_skipped_native_state() || is_unfinished(is_under));
    const bool is_pile = of_root.count >= Suspect::kFewestHeld;
    bool is_holder = suspect.is_mostly(total) && of_root.bytes >= suspect.bytes / 3 &&
                     (is_pile || suspect.is_large || suspect.is_sampled());
    // Samples are known for certain, so a part of them will do: where the rest may be further on, or is native.
    if (!is_holder && suspect.is_sampled() && loads[container].count >= Suspect::kFewestHeld &&
        loads[container].bytes * 2 > total)
        is_holder = may_have_more || grows_with(suspect, is_under);
    if (!is_holder) return std::nullopt;

    // The example is the first target that was met under it.
    uint32_t example = container;
    for (uint32_t at = 0; at < found_.size() && example == container; ++at) {
        if (is_its[at] && is_under[found_[at].node]) example = found_[at].node;
    }
    Branch branch = branch_to(container, example);
    branch.count = loads[container].count;
    branch.bytes = loads[container].bytes;
    if (may_have_more) branch.bytes = suspect.bytes;
    return branch;
}

}  // namespace tfmemprof
