// Places blocks as TensorFlow's BFC allocator does, to see whether they would fit under a limit.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "ledger/ids.h"

namespace tfmemprof {

class BfcModel {
public:
    // One that grows takes regions of doubling size. Otherwise it takes the limit at once, as on a GPU by default.
    BfcModel(Bytes limit, bool grows) : left_(limit), next_region_(grows ? 2 * kMiB : limit) {}

    // The block's address, or none if it does not fit.
    std::optional<uint64_t> allocate(Bytes requested);
    void release(uint64_t address);

private:
    struct Chunk {
        Bytes size = 0;
        bool is_free = false;
    };

    bool add_region(Bytes size);
    void add_free(uint64_t address, Bytes size);

    Bytes left_;
    Bytes next_region_;
    uint64_t end_ = 0;
    std::map<uint64_t, Chunk> chunks_;
    std::set<std::pair<Bytes, uint64_t>> free_;  // By size, then address.
};

}  // namespace tfmemprof
