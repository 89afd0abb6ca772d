// An append-only table whose copies are cheap snapshots.
#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "ledger/ids.h"

namespace tfmemprof {

// Copies share storage. Entries never move or change, so another thread may read a copy while the
// original grows. Only the original may be appended to.
template <class Id, class Entry>
class Table {
public:
    using IdType = Id;
    using EntryType = Entry;

    Table() { add(Entry{}); }

    Id add(Entry entry) {
        if (size_ == chunks_.size() * kChunkSize) chunks_.push_back(std::make_shared<Chunk>());
        (*chunks_.back())[size_ % kChunkSize] = std::move(entry);
        return static_cast<Id>(size_++);
    }

    // An unknown id, as a damaged file may hold, gives the empty entry 0.
    const Entry& operator[](Id id) const {
        const size_t at = index_of(id) < size_ ? index_of(id) : 0;
        return (*chunks_[at / kChunkSize])[at % kChunkSize];
    }

    // Only for an entry that no copy of this table has yet: copies share their entries.
    void replace(Id id, Entry entry) {
        const size_t index = index_of(id);
        if (index > 0 && index < size_) (*chunks_[index / kChunkSize])[index % kChunkSize] = std::move(entry);
    }

    // Counts the empty entry too.
    size_t size() const { return size_; }

    template <class Visit>
    void for_each(const Visit& visit) const {
        for (size_t at = 1; at < size_; ++at) visit(static_cast<Id>(at), (*this)[static_cast<Id>(at)]);
    }

private:
    static constexpr size_t kChunkSize = 256;
    using Chunk = std::array<Entry, kChunkSize>;

    std::vector<std::shared_ptr<Chunk>> chunks_;
    size_t size_ = 0;
};

}  // namespace tfmemprof
