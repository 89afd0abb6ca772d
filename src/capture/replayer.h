// Applies the records of segments to a ledger.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "capture/catalog_redactor.h"
#include "capture/recovery.h"
#include "capture/stretch.h"
#include "capture/writer.h"

namespace tfmemprof {

class Replayer {
public:
    // Throws std::out_of_range at a record that is cut off or makes no sense; what came before stays.
    void replay(std::string_view segment);
    // The same, for records that were added to that segment since.
    void replay_more(std::string_view records);
    // Call the first before the segments, and the second after them.
    void expect_undrained() { recovery_.emplace(ledger_); }
    void replay(const UndrainedEvents& undrained);
    // Tells it that events are missing before the next segment.
    void note_gap() { in_step_ = false; }

    // Call before the replay. The other then gives what it saw, once.
    void watch_stretch(TimeRange range) { stretch_.emplace(ledger_, range); }
    std::optional<Stretch> stretch() { return stretch_ ? std::optional(stretch_->finish()) : std::nullopt; }

    Ledger& ledger() { return ledger_; }
    // One for each allocator, the heap included.
    std::vector<MemoryUsage> usages() const;
    // None without heap samples, or where a part of its history is missing.
    std::optional<MemoryUsage> host() const;
    ProcessHistory process() const { return stored_ ? stored_->process : process_.history(); }
    StepTracers& tracers() { return tracers_; }
    // A saved result begins later than its process's recording.
    Micros start() const { return stored_ ? stored_->stats.start : 0; }
    bool finished() const { return finished_; }
    Micros folded_until() const { return folded_until_; }
    bool is_saved_result() const { return stored_.has_value(); }

private:
    void replay_records(Decoder in);
    void redact_new_entries();
    void allocation(Decoder& in, uint64_t hop, bool sized);
    void other(uint64_t type, std::string_view body);
    void advance(Micros time);
    void addresses(Decoder in);
    void restore(const Moment& moment);
    void resume(Folded folded);
    void check(SiteId site) const;
    template <size_t kPosition = 0>
    void table_entry(uint64_t position, std::string_view body);

    Ledger ledger_;
    Window blank_{ledger_, {}};  // Sees the scopes that open before an allocator is first used.
    ProcessWindow process_{ledger_};
    StepTracers tracers_{ledger_};
    std::vector<std::unique_ptr<Window>> windows_;
    std::unique_ptr<Window> host_;
    std::optional<StretchWatcher> stretch_;
    std::optional<Recovery> recovery_;
    std::optional<SavedStats> stored_;
    CatalogRedactor redactor_;
    bool has_unredacted_entries_ = false;
    bool in_step_ = false;
    bool finished_ = false;
    Micros folded_until_ = 0;

    // What records are relative to, as in the Encoder.
    std::array<size_t, Catalog::kTableCount> read_{};
    Micros time_ = 0;
    SiteId site_{};
    uint64_t turned_address_ = 0;
    FlatMap<uint64_t, uint64_t> address_by_site_;
};

}  // namespace tfmemprof
