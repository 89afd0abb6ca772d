#include "ledger/scopes.h"

#include <iterator>

namespace tfmemprof {

void Scopes::share_recent_peak(Bytes level) {
    for (Open& open : open_) open.peak = std::max(open.peak, recent_peak_);
    recent_peak_ = level;
}

void Scopes::resume(const std::vector<ScopeTotals>& totals) {
    totals_ = totals;
    position_by_name_.clear();
    for (size_t at = 0; at < totals.size(); ++at) position_by_name_[index_of(totals[at].name)] = at;
}

void Scopes::open(const ScopeOpened& scope, Micros now, Bytes level) {
    share_recent_peak(level);
    open_.push_back({.scope = scope, .start = now, .entry_level = level, .peak = level});
}

void Scopes::close(uint64_t scope, Micros now, Bytes level) {
    const auto open =
        std::find_if(open_.rbegin(), open_.rend(), [&](const Open& entry) { return entry.scope.scope == scope; });
    if (open == open_.rend()) return;
    share_recent_peak(level);

    const auto [position, is_new] = position_by_name_.try_emplace(index_of(open->scope.name), totals_.size());
    if (is_new) totals_.push_back({.name = open->scope.name});
    ScopeTotals& totals = totals_[position->second];
    ++totals.calls;
    totals.duration += now - open->start;
    totals.retained += static_cast<int64_t>(level - open->entry_level);
    totals.peak = std::max(totals.peak, open->peak);
    totals.last_closed = now;
    if (!open->scope.metadata.empty()) totals.metadata = std::move(open->scope.metadata);
    open_.erase(std::next(open).base());
}

}  // namespace tfmemprof
