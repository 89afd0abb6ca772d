// Totals of named stretches of a program, which may nest or overlap.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ledger/events.h"

namespace tfmemprof {

struct ScopeTotals {
    StringId name{};
    uint64_t calls = 0;
    Micros duration = 0;
    int64_t retained = 0;  // The level at exit less that at entry, summed.
    Bytes peak = 0;
    Micros last_closed = 0;
    std::string metadata;  // Of the latest call that had any.
    TFMEMPROF_FIELDS(name, calls, duration, retained, peak, last_closed, metadata)
};

class Scopes {
public:
    // Constant work, however many scopes are open: they take this up when one opens or closes.
    void note_level(Bytes level) { recent_peak_ = std::max(recent_peak_, level); }

    void open(const ScopeOpened& scope, Micros now, Bytes level);
    // Ignores a scope that it did not see open.
    void close(uint64_t scope, Micros now, Bytes level);

    void resume(const std::vector<ScopeTotals>& totals);

    // In order of first completion.
    const std::vector<ScopeTotals>& totals() const { return totals_; }

private:
    struct Open {
        ScopeOpened scope;
        Micros start = 0;
        Bytes entry_level = 0;
        Bytes peak = 0;
    };

    void share_recent_peak(Bytes level);

    std::vector<Open> open_;
    std::vector<ScopeTotals> totals_;
    FlatMap<uint64_t, size_t> position_by_name_;
    Bytes recent_peak_ = 0;
};

}  // namespace tfmemprof
