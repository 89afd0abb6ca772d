// What each node of a graph has taken, over all its runs.
#pragma once

#include <algorithm>
#include <vector>

#include "ledger/catalog.h"
#include "ledger/events.h"

namespace tfmemprof {

struct NodeUse {
    StringId function{};
    StringId node{};
    uint64_t runs = 0;
    uint64_t nanoseconds = 0;
    Bytes outputs = 0;
    Bytes peak = 0;  // The device's highest level while it ran.
    Micros last_run = 0;
};

class NodeUses {
public:
    void add_run(const NodeRun& run, Bytes level, Micros now) {
        NodeUse& use = use_of(run.function, run.node, level);
        ++use.runs;
        use.nanoseconds += run.nanoseconds;
        use.last_run = now;
    }

    void add_block(const Origin& origin, Bytes requested, Bytes level) {
        if (!is_set(origin.node)) return;
        use_of(origin.function, origin.node, level).outputs += origin.purpose == Purpose::kOutput ? requested : 0;
    }

    std::vector<NodeUse> all() const {
        std::vector<NodeUse> uses;
        uses.reserve(uses_.size());
        for (const auto& [key, use] : uses_) uses.push_back(use);
        return uses;
    }

private:
    NodeUse& use_of(StringId function, StringId node, Bytes level) {
        NodeUse& use = uses_[(index_of(function) << 32U) | index_of(node)];
        use.function = function;
        use.node = node;
        use.peak = std::max(use.peak, level);
        return use;
    }

    FlatMap<uint64_t, NodeUse> uses_;
};

}  // namespace tfmemprof
