#include "capture/replayer.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tfmemprof {
namespace {

constexpr size_t kMaxAllocators = 1024;

void require(bool holds) {
    if (!holds) throw std::out_of_range("record refers to something unknown");
}

bool is_catalog_record(uint64_t type) {
    return type >= static_cast<uint64_t>(RecordType::kFirstTable) &&
           type < static_cast<uint64_t>(RecordType::kEndOfTables);
}

MemoryUsage usage_of(const SavedUsage& saved) {
    return {
        {.allocator = saved.allocator, .is_host = !is_set(saved.allocator)}, saved.at_peak, saved.at_end, saved.stats};
}

}  // namespace

void Replayer::replay(std::string_view segment) {
    read_.fill(1);
    time_ = 0;
    site_ = {};
    turned_address_ = 0;
    address_by_site_.clear();
    replay_more(segment);
}

void Replayer::replay(const UndrainedEvents& undrained) {
    if (recovery_ && in_step_) recovery_->apply(undrained, [&](Micros time) { advance(time); });
}

void Replayer::advance(Micros time) {
    if (stretch_) [[unlikely]]
        stretch_->approach(time);
    ledger_.advance(time);
}

void Replayer::addresses(Decoder in) {
    while (recovery_ && !in.at_end()) {
        const Serial serial = ledger_.last_serial() - in.varint();
        recovery_->note_address(serial, std::rotl(turned_address_ += unzigzag(in.varint()), kAddressTurn));
    }
}

void Replayer::redact_new_entries() {
    if (std::exchange(has_unredacted_entries_, false)) redactor_.redact_new_entries(ledger_.catalog());
}

void Replayer::replay_more(std::string_view records) {
    try {
        replay_records(Decoder(records));
    } catch (const std::out_of_range&) {
        redact_new_entries();
        throw;
    }
    redact_new_entries();
}

void Replayer::replay_records(Decoder in) {
    while (!in.at_end()) {
        const uint64_t head = in.varint();
        const uint64_t value = head >> kTagBits;
        const auto tag = static_cast<Tag>(head - (value << kTagBits));
        if (has_unredacted_entries_ && (tag != Tag::kOther || !is_catalog_record(value))) [[unlikely]]
            redact_new_entries();
        advance(time_ += in.varint());
        if (tag == Tag::kOther) {
            other(value, in.sized_bytes());
        } else if (tag == Tag::kRelease) {
            require(ledger_.release(ledger_.last_serial() - value));
        } else {
            allocation(in, value, tag == Tag::kAllocateSized);
        }
    }
}

void Replayer::check(SiteId site) const {
    const Catalog& catalog = ledger_.catalog();
    require(is_set(site) && index_of(site) < catalog.table<Site>().size());
    require(index_of(catalog[site].origin) < catalog.table<Origin>().size());
}

void Replayer::allocation(Decoder& in, uint64_t hop, bool sized) {
    site_ = static_cast<SiteId>(index_of(site_) + unzigzag(hop));
    check(site_);
    const Site& site = ledger_.catalog()[site_];
    Block block{.site = site_, .allocator = site.allocator, .requested = site.requested, .granted = site.granted};
    if (site.pooled) block.address = (address_by_site_[index_of(site_)] += unzigzag(in.varint())) * kAddressStep;
    if (sized) {
        block.requested += unzigzag(in.varint());
        block.granted = block.requested + in.varint();
    }
    ledger_.allocate(ledger_.last_serial() + 1, block);
}

void Replayer::restore(const Moment& moment) {
    for (const Block& block : moment.blocks) check(block.site);
    ledger_.restore(moment);
    in_step_ = true;
}

void Replayer::resume(Folded folded) {
    for (FoldedUsage& usage : folded.usages) {
        require(is_set(usage.allocator) && index_of(usage.allocator) <= windows_.size());
        windows_[index_of(usage.allocator) - 1]->resume(std::move(usage.at_peak), std::move(usage.stats));
    }
    if (folded.host.empty()) host_.reset();
    if (host_) host_->resume(std::move(folded.host[0].at_peak), std::move(folded.host[0].stats));
    process_.resume(std::move(folded.process));
    folded_until_ = ledger_.now();
}

template <size_t kPosition>
void Replayer::table_entry(uint64_t position, std::string_view body) {
    if constexpr (kPosition < Catalog::kTableCount) {
        if (position != kPosition) return table_entry<kPosition + 1>(position, body);
        using Entry = std::tuple_element_t<kPosition, Catalog::Tables>::EntryType;
        Catalog& catalog = ledger_.catalog();
        const bool is_known = read_[kPosition]++ < catalog.table<Entry>().size();
        if (is_known) return;
        has_unredacted_entries_ = true;
        if constexpr (std::is_same_v<Entry, std::string>) {
            catalog.add(std::string(body));
        } else if constexpr (std::is_same_v<Entry, Allocator>) {
            require(windows_.size() < kMaxAllocators);
            const AllocatorId allocator = catalog.add(Decoder(body).fields<Entry>());
            windows_.push_back(std::make_unique<Window>(ledger_, Selection{.allocator = allocator}));
            windows_.back()->adopt(blank_.scopes());
            if (catalog.is_heap(allocator)) host_ = std::make_unique<Window>(ledger_, Selection{.is_host = true});
        } else {
            catalog.add(Decoder(body).fields<Entry>());
        }
    }
}

void Replayer::other(uint64_t type, std::string_view body) {
    constexpr auto kFirstTable = static_cast<uint64_t>(RecordType::kFirstTable);
    constexpr auto kEndOfTables = static_cast<uint64_t>(RecordType::kEndOfTables);
    static_assert(kFirstTable + Catalog::kTableCount <= kEndOfTables);
    if (is_catalog_record(type)) return table_entry(type - kFirstTable, body);
    Decoder in(body);
    switch (static_cast<RecordType>(type)) {
        case RecordType::kOpening:
            if (!in_step_) restore(in.fields<Moment>());
            return;
        case RecordType::kJump: return restore(in.fields<Moment>());
        case RecordType::kUntracked: return ledger_.apply(in.fields<Untracked>());
        case RecordType::kBinding: return ledger_.apply(in.fields<VariableBinding>());
        case RecordType::kRefusal: return ledger_.apply(in.fields<FailedAllocation>());
        case RecordType::kSteps: return ledger_.apply(in.fields<Steps>());
        case RecordType::kScopeOpened: return ledger_.apply(in.fields<ScopeOpened>());
        case RecordType::kScopeClosed: return ledger_.apply(in.fields<ScopeClosed>());
        case RecordType::kResident: return ledger_.apply(in.fields<ProcessMemory>());
        case RecordType::kObservation: return ledger_.apply(in.fields<Observation>());
        case RecordType::kPool: return ledger_.apply(in.fields<Pool>());
        case RecordType::kSpan: return ledger_.apply(in.fields<Span>());
        case RecordType::kThresholdAlert: return ledger_.apply(in.fields<ThresholdAlert>());
        case RecordType::kAddresses: return addresses(in);
        case RecordType::kFolded: return resume(in.fields<Folded>());
        case RecordType::kSavedStats: stored_ = in.fields<SavedStats>(); return;
        case RecordType::kFinished: finished_ = true; return;
        default: return;  // From a later version.
    }
}

std::vector<MemoryUsage> Replayer::usages() const {
    std::vector<MemoryUsage> usages;
    usages.reserve(windows_.size());
    for (const auto& window : windows_) usages.push_back(window->usage());
    std::stable_sort(usages.begin(), usages.end(), [](const MemoryUsage& a, const MemoryUsage& b) {
        return sum_of(a.at_peak).bytes > sum_of(b.at_peak).bytes;
    });
    if (!stored_) return usages;

    // A saved period covers one device. Its course goes to that device's largest allocator.
    const Selection device{.device = stored_->device};
    std::erase_if(usages, [&](const MemoryUsage& usage) {
        return !device.includes(ledger_.catalog(), usage.selection.allocator);
    });
    if (!usages.empty()) usages.front().stats = stored_->stats;
    for (const SavedUsage& saved : stored_->sampled) {
        if (ledger_.catalog().is_heap(saved.allocator)) usages.push_back(usage_of(saved));
    }
    return usages;
}

std::optional<MemoryUsage> Replayer::host() const {
    if (!stored_) return host_ ? std::optional(host_->usage()) : std::nullopt;
    const auto saved = std::ranges::find(stored_->sampled, AllocatorId{}, &SavedUsage::allocator);
    return saved != stored_->sampled.end() ? std::optional(usage_of(*saved)) : std::nullopt;
}

}  // namespace tfmemprof
