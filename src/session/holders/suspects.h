// Notices during the run which memory piles up or is large, while its holders can still be found.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ledger/ledger.h"

namespace tfmemprof {

// A live heap sample that is no array's data.
struct SampledBlock {
    uint64_t address = 0;
    Bytes weight = 0;
    Serial serial = 0;
    bool is_pythons = false;
};

// One stack's tensors and arrays, those that a line scatters over many stacks, or the rest of what one of the user's
// lines has on the heap.
struct Suspect {
    // Fewer are no pile.
    static constexpr uint32_t kFewestHeld = 3;
    // From this size, an array's data is sure to be sampled, and so has a known address.
    static constexpr Bytes kSurelySampled = 4 * kMiB;

    uint64_t key = 0;
    std::vector<PlaceId> places;
    Micros since = 0;  // When it had grown twice.
    Bytes bytes = 0;
    bool is_large = false;                // Then even one object is worth its holder.
    bool is_growing = false;              // Then it is a loss if every search gives up.
    bool is_minor = false;                // Too small to be worth any effort of its own.
    std::set<Bytes> sizes;                // Of the tensors and arrays that stayed.
    std::set<uint64_t> large_blocks;      // Where the data of the large ones is.
    std::vector<uint64_t> addresses;      // Of the data of some of them, sorted.
    AllocatorId allocator{};              // Of those addresses.
    std::vector<SampledBlock> samples;    // The oldest first.
    std::set<std::string> library_files;  // Between the user's line and the allocations.

    bool is_sampled() const { return !samples.empty(); }
    Bytes bytes_of_python() const;
    bool is_mostly(Bytes found) const { return found >= bytes / 5 * 3; }
};

// Why a search is due, the most pressing last.
enum class SearchNeed : uint8_t { kNone, kRetry, kNew };

class Suspects {
public:
    // Walks all live blocks.
    SearchNeed look(const Ledger& ledger);
    // Those that are worth a search, the largest first. With `all`, also the newest blocks, and those that were
    // searched for lately.
    std::vector<Suspect> take(const Ledger& ledger, bool all);
    void note_search(const Suspect& suspect, bool is_found, bool has_given_up);
    // Whether every search for something that grows gave up.
    bool is_any_missed() const;

private:
    struct KnownSite {
        uint64_t key = 0;
        FrameId line{};  // Only of a tensor or an array.
        bool counts = false;
        bool is_pythons = false;
    };

    // Forgotten when the last of its blocks is freed.
    struct Retained {
        Bytes bytes = 0;
        uint32_t blocks = 0;
        Serial oldest = 0;
        Bytes highest = 0;
        Bytes first = 0;
        Bytes searched_at = 0;
        uint32_t rises = 0;
        Micros since = 0;
        FrameId line{};
        bool is_scattered = false;

        void add(const Retained& other);
        bool is_growing() const;
        bool is_large() const;
        bool could_be_leak() const;
        bool is_creeping() const;
    };

    // Kept for good, or a large block that each step makes anew would get a search in each.
    struct Searches {
        Bytes bytes = 0;  // These three are as at the latest.
        uint32_t blocks = 0;
        Serial oldest = 0;
        Bytes most_found = 0;
        uint32_t retries = 0;
        Micros retry_at = 0;  // 0 if there is to be none.
        bool has_answer = false;
        bool needs_answer = false;
        std::set<PlaceId> places;
    };

    void learn_sites(const Catalog& catalog);
    // Of its suspect. None if it has none, or has not settled.
    std::optional<uint64_t> key_of(const Block& block, Serial newest) const;
    uint64_t key_of_line(const Catalog& catalog, PlaceId place);
    void join_scattered(FlatMap<uint64_t, Retained>& measured);
    void measure(const Ledger& ledger, Serial newest);
    SearchNeed need_of(uint64_t key, const Retained& retained, Micros now) const;
    std::vector<Suspect> choose(Micros now, bool all);
    void add_minor_lines(std::vector<Suspect>& suspects) const;
    void gather_blocks(const Ledger& ledger, Serial newest, std::vector<Suspect>& suspects);

    FlatMap<uint64_t, Retained> retained_;
    std::map<uint64_t, Searches> searches_;
    FlatMap<uint64_t, uint64_t> line_keys_;  // By place.
    FlatMap<uint64_t, uint64_t> joined_;     // From a stack's key to that of all such stacks of its line.
    std::vector<KnownSite> sites_;
    Serial settled_ = 0;  // Later blocks have not yet lived from one look to the next.
    Serial latest_ = 0;
};

}  // namespace tfmemprof
