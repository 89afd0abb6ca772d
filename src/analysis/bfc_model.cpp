#include "analysis/bfc_model.h"

#include <algorithm>

namespace tfmemprof {

void BfcModel::add_free(uint64_t address, Bytes size) {
    chunks_[address] = {.size = size, .is_free = true};
    free_.emplace(size, address);
}

bool BfcModel::add_region(Bytes size) {
    if (size > left_) return false;
    const bool is_enough = size <= next_region_;
    while (size > next_region_) next_region_ *= 2;
    const Bytes taken = std::min(next_region_, left_);
    if (is_enough) next_region_ *= 2;
    left_ -= taken;
    add_free(end_, taken);
    // Regions never merge.
    end_ += taken + 1;
    return true;
}

std::optional<uint64_t> BfcModel::allocate(Bytes requested) {
    constexpr Bytes kMostWaste = 128 * kMiB;
    const Bytes size = (std::max<Bytes>(requested, 1) + 255) / 256 * 256;
    if (free_.lower_bound({size, 0}) == free_.end() && !add_region(size)) return std::nullopt;
    const auto [available, address] = free_.extract(free_.lower_bound({size, 0})).value();
    const bool splits = available >= 2 * size || available - size >= kMostWaste;
    chunks_[address] = {.size = splits ? size : available};
    if (splits) add_free(address + size, available - size);
    return address;
}

void BfcModel::release(uint64_t address) {
    auto chunk = chunks_.find(address);
    Bytes size = chunk->second.size;
    if (const auto next = chunks_.find(address + size); next != chunks_.end() && next->second.is_free) {
        free_.erase({next->second.size, next->first});
        size += next->second.size;
        chunks_.erase(next);
    }
    if (chunk != chunks_.begin()) {
        const auto previous = std::prev(chunk);
        if (previous->second.is_free && previous->first + previous->second.size == address) {
            free_.erase({previous->second.size, previous->first});
            size += previous->second.size;
            address = previous->first;
            chunks_.erase(chunk);
        }
    }
    add_free(address, size);
}

}  // namespace tfmemprof
