#include "session/holders/suspects.h"

#include <algorithm>

namespace tfmemprof {
namespace {

constexpr uint32_t kFewestRises = 4;
constexpr Bytes kLeastGrowth = 2 * kMiB;
constexpr Bytes kLargePile = 64 * kMiB;
constexpr Bytes kLargeAlone = 100 * kMiB;
constexpr Bytes kSmallestLeak = 4 * kMiB;
constexpr uint32_t kFewestBlocksOfLeak = 10;
// A large block may have no name yet, while the call that makes it runs. Each wait is four times the last.
constexpr Micros kFirstWaitForName = 100'000;
constexpr uint32_t kMostRetries = 5;
// Roughly what a tensor's handle and Python object take, so that a pile of scalars counts too.
constexpr Bytes kCostOfTensor = 512;
constexpr size_t kMostSuspects = 16;
constexpr size_t kMostSizes = 4096;
constexpr size_t kMaxAddresses = 8192;
constexpr size_t kMostSamples = 8192;
constexpr size_t kMostPlacesOfLine = 32;

constexpr uint64_t kNoLine = 0;
constexpr uint64_t kLineBit = uint64_t{1} << 63U;
constexpr uint64_t kScatteredBit = uint64_t{1} << 62U;

bool is_key_of_line(uint64_t key) {
    return (key & kLineBit) != 0;
}

// Not by place, since each new layer or module has places of its own.
uint64_t key_of_stack(const Catalog& catalog, PlaceId place) {
    return index_of(catalog[place].stack);
}

// The frames between the user's line and the allocation.
template <class Visit>
void for_each_library_file(const Catalog& catalog, PlaceId place, const Visit& visit) {
    for (StackId stack = catalog[place].stack; is_set(stack); stack = catalog[stack].caller) {
        const Frame& frame = catalog[catalog[stack].frame];
        if (frame.kind == CodeKind::kUser) return;
        visit(catalog[frame.file]);
    }
}

std::vector<PlaceId> largest_places(const FlatMap<uint64_t, Bytes>& by_place) {
    std::vector<std::pair<Bytes, uint64_t>> ranked;
    for (const auto& [place, bytes] : by_place) ranked.emplace_back(bytes, place);
    std::sort(ranked.rbegin(), ranked.rend());
    ranked.resize(std::min(ranked.size(), kMostPlacesOfLine));
    std::vector<PlaceId> places;
    places.reserve(ranked.size());
    for (const auto& [bytes, place] : ranked) places.push_back(static_cast<PlaceId>(place));
    return places;
}

// Halves them until they are few enough. Each that stays stands for its neighbour too, and the heavier one stays.
void sort_and_thin(std::vector<SampledBlock>& samples) {
    std::ranges::sort(samples, {}, &SampledBlock::serial);
    while (samples.size() > kMostSamples) {
        for (size_t at = 0; 2 * at + 1 < samples.size(); ++at) {
            const Bytes both = samples[2 * at].weight + samples[(2 * at) + 1].weight;
            samples[at] = std::ranges::max(samples[2 * at], samples[(2 * at) + 1], {}, &SampledBlock::weight);
            samples[at].weight = both;
        }
        samples.resize(samples.size() / 2);
    }
}

}  // namespace

Bytes Suspect::bytes_of_python() const {
    Bytes sum = 0;
    for (const SampledBlock& block : samples) sum += block.is_pythons ? block.weight : 0;
    return sum;
}

void Suspects::Retained::add(const Retained& other) {
    oldest = blocks == 0 ? other.oldest : std::min(oldest, other.oldest);
    bytes += other.bytes;
    blocks += other.blocks;
    line = other.line;
}

bool Suspects::Retained::is_growing() const {
    return rises >= kFewestRises && bytes >= first + kLeastGrowth;
}

// A step of a deep model has large blocks under many stacks too, and no name holds those.
bool Suspects::Retained::is_large() const {
    return !is_scattered && bytes >= (blocks >= Suspect::kFewestHeld ? kLargePile : kLargeAlone);
}

bool Suspects::Retained::could_be_leak() const {
    return bytes >= kSmallestLeak && blocks >= kFewestBlocksOfLeak;
}

bool Suspects::Retained::is_creeping() const {
    return rises >= Suspect::kFewestHeld && blocks >= Suspect::kFewestHeld;
}

// What an import leaves behind is nobody's fault.
uint64_t Suspects::key_of_line(const Catalog& catalog, PlaceId place) {
    const auto [entry, is_new] = line_keys_.try_emplace(index_of(place), kNoLine);
    const FrameId line = is_new ? catalog.user_line(place) : FrameId{};
    if (is_set(line)) {
        bool is_import = false;
        for_each_library_file(catalog, place,
                              [&](const std::string& file) { is_import |= file.starts_with("<frozen importlib"); });
        if (!is_import) entry.value() = kLineBit | uint64_t{index_of(catalog[line].file)} << 32U | catalog[line].line;
    }
    return entry->second;
}

// What a kernel takes for itself belongs to no Python object.
void Suspects::learn_sites(const Catalog& catalog) {
    while (sites_.size() < catalog.table<Site>().size()) {
        const Origin& origin = catalog[catalog[static_cast<SiteId>(sites_.size())].origin];
        KnownSite site{.is_pythons = origin.purpose == Purpose::kPython};
        if (origin.purpose < Purpose::kNative || origin.purpose == Purpose::kNumpy) {
            site.key = key_of_stack(catalog, origin.place);
            site.line = catalog.user_line(origin.place);
            site.counts = true;
        } else if (origin.purpose != Purpose::kKernelSetup && !is_set(origin.op)) {
            site.key = key_of_line(catalog, origin.place);
            site.counts = site.key != kNoLine;
        }
        sites_.push_back(site);
    }
}

std::optional<uint64_t> Suspects::key_of(const Block& block, Serial newest) const {
    const KnownSite& site = sites_[index_of(block.site)];
    // A list or a string that grows gets a new block each time, which never settles.
    const bool may_be_regrown = site.is_pythons && block.requested >= kMiB;
    if (!site.counts || (block.serial > newest && !may_be_regrown)) return std::nullopt;
    const auto joined = joined_.find(site.key);
    return joined == joined_.end() ? site.key : joined->second;
}

// A line that is called from ever new cells, or through ever more wrappers, leaves one block under each stack.
void Suspects::join_scattered(FlatMap<uint64_t, Retained>& measured) {
    std::map<FrameId, std::vector<uint64_t>> stacks;
    for (const auto& [key, sum] : measured) {
        if (is_set(sum.line) && sum.blocks < Suspect::kFewestHeld && !sum.is_large()) stacks[sum.line].push_back(key);
    }
    for (const auto& [line, keys] : stacks) {
        if (keys.size() < kFewestScatteredStacks) continue;
        Retained all{.is_scattered = true};
        for (const uint64_t key : keys) {
            all.add(measured[key]);
            measured.erase(key);
            joined_[key] = kScatteredBit | index_of(line);
        }
        measured[kScatteredBit | index_of(line)] = all;
    }
}

void Suspects::measure(const Ledger& ledger, Serial newest) {
    learn_sites(ledger.catalog());
    FlatMap<uint64_t, Retained> measured;
    measured.reserve(retained_.size() + joined_.size());
    joined_.clear();
    ledger.blocks().for_each_without_key([&](const Block& block) {
        const std::optional<uint64_t> key = key_of(block, newest);
        if (!key) return;
        const FrameId line = sites_[index_of(block.site)].line;
        measured[*key].add(
            {.bytes = block.requested + kCostOfTensor, .blocks = 1, .oldest = block.serial, .line = line});
    });
    join_scattered(measured);
    for (auto entry = measured.begin(); entry != measured.end(); ++entry) {
        const Retained sum = entry->second;
        const auto known = retained_.find(entry->first);
        Retained& retained = entry.value() = known != retained_.end() ? known->second : Retained{.first = sum.bytes};
        retained.bytes = sum.bytes;
        retained.blocks = sum.blocks;
        retained.oldest = sum.oldest;
        retained.is_scattered = sum.is_scattered;
    }
    retained_ = std::move(measured);
}

SearchNeed Suspects::need_of(uint64_t key, const Retained& retained, Micros now) const {
    const bool has_tripled = retained.is_growing() && retained.bytes >= 3 * retained.searched_at;
    if (!has_tripled && !retained.is_large()) return SearchNeed::kNone;
    const auto known = searches_.find(key);
    if (known == searches_.end()) return SearchNeed::kNew;
    const Searches& past = known->second;
    const bool is_now_a_pile = past.blocks < Suspect::kFewestHeld && retained.blocks >= Suspect::kFewestHeld;
    if (is_now_a_pile) return SearchNeed::kNew;
    // To count a known pile again must not use up the time that an unknown one needs.
    if (has_tripled || retained.bytes >= 2 * past.bytes)
        return past.most_found > 0 ? SearchNeed::kRetry : SearchNeed::kNew;
    const bool is_retry_due = past.retry_at != 0 && now >= past.retry_at && retained.oldest == past.oldest;
    return is_retry_due ? SearchNeed::kRetry : SearchNeed::kNone;
}

SearchNeed Suspects::look(const Ledger& ledger) {
    settled_ = std::exchange(latest_, ledger.last_serial());
    measure(ledger, settled_);
    SearchNeed need = SearchNeed::kNone;
    for (auto entry = retained_.begin(); entry != retained_.end(); ++entry) {
        Retained& retained = entry.value();
        if (retained.bytes > retained.highest && ++retained.rises <= 2) retained.since = ledger.now();
        retained.highest = std::max(retained.highest, retained.bytes);
        need = std::max(need, need_of(entry->first, retained, ledger.now()));
    }
    return need;
}

void Suspects::note_search(const Suspect& suspect, bool is_found, bool has_given_up) {
    Searches& past = searches_[suspect.key];
    past.has_answer |= is_found || !has_given_up;
    past.needs_answer |= suspect.is_growing;
    if (!is_found) return;
    past.retry_at = 0;
    past.most_found = std::max(past.most_found, suspect.bytes);
    if (past.places.size() < kMostPlacesOfLine) past.places.insert(suspect.places.begin(), suspect.places.end());
}

bool Suspects::is_any_missed() const {
    return std::ranges::any_of(searches_,
                               [](const auto& entry) { return entry.second.needs_answer && !entry.second.has_answer; });
}

std::vector<Suspect> Suspects::choose(Micros now, bool all) {
    // A search that comes anyway takes along those that wait for their next try.
    const auto is_due = [&](const auto& entry) { return need_of(entry.first, entry.second, now) != SearchNeed::kNone; };
    const Micros horizon = std::ranges::any_of(retained_, is_due) ? ~Micros{0} : now;
    std::vector<std::tuple<bool, Bytes, uint64_t>> chosen;
    for (const auto& [key, retained] : retained_) {
        const bool is_clear = retained.is_growing() || retained.is_large();
        // A job may end before it has been looked at often enough.
        const bool is_unseen = retained.could_be_leak() && retained.bytes >= 2 * retained.searched_at;
        if (all ? is_clear || is_unseen : need_of(key, retained, horizon) != SearchNeed::kNone)
            chosen.emplace_back(is_clear, retained.bytes, key);
    }
    std::sort(chosen.rbegin(), chosen.rend());
    std::vector<Suspect> suspects;
    for (const auto& [is_clear, bytes, key] : chosen) {
        Retained& retained = retained_[key];
        Searches& past = searches_[key];
        retained.searched_at = bytes;
        past.bytes = std::max(past.bytes, bytes);
        past.blocks = std::max(past.blocks, retained.blocks);
        past.retries = std::exchange(past.oldest, retained.oldest) == retained.oldest ? past.retries + 1 : 0;
        past.retry_at = past.retries < kMostRetries ? now + (kFirstWaitForName << (2 * past.retries)) : 0;
        // Whoever holds what is left of a pile is not who held it.
        if (suspects.size() == kMostSuspects || bytes * 2 < past.most_found) {
            past.retry_at = 0;
            continue;
        }
        suspects.push_back({.key = key,
                            .since = retained.is_growing() ? retained.since : 0,
                            .is_large = retained.is_large(),
                            .is_growing = retained.is_growing()});
    }
    return suspects;
}

// The line that makes an object often takes less than those that fill it.
void Suspects::add_minor_lines(std::vector<Suspect>& suspects) const {
    for (const auto& [key, retained] : retained_) {
        if (suspects.size() < kMostSuspects && is_key_of_line(key) && retained.is_creeping() &&
            !retained.is_growing() && std::ranges::count(suspects, key, &Suspect::key) == 0)
            suspects.push_back({.key = key, .is_minor = true});
    }
}

void Suspects::gather_blocks(const Ledger& ledger, Serial newest, std::vector<Suspect>& suspects) {
    const Catalog& catalog = ledger.catalog();
    std::vector<FlatMap<uint64_t, Bytes>> by_place(suspects.size());
    std::vector<Bytes> still_there(suspects.size());
    learn_sites(catalog);
    ledger.blocks().for_each([&](Ledger::Key in_ledger, const Block& block) {
        const std::optional<uint64_t> found = key_of(block, newest);
        const auto suspect = found ? std::ranges::find(suspects, *found, &Suspect::key) : suspects.end();
        if (suspect == suspects.end()) return;
        const uint64_t key = suspect->key;
        const Origin& origin = catalog[catalog[block.site].origin];
        // A mapping's key has its lowest bit set.
        const uint64_t address = Ledger::key_of(block.allocator, in_ledger) & ~uint64_t{1};
        const auto at = static_cast<size_t>(suspect - suspects.begin());
        still_there[at] += block.requested + kCostOfTensor;
        // A place has one holder, and that of its tensors or arrays goes first.
        if (is_key_of_line(key) && searches_.contains(key_of_stack(catalog, origin.place))) return;
        by_place[at][index_of(origin.place)] += block.requested;
        suspect->bytes += block.requested;
        if (is_key_of_line(key)) {
            suspect->samples.push_back({.address = address,
                                        .weight = block.requested,
                                        .serial = block.serial,
                                        .is_pythons = origin.purpose == Purpose::kPython});
            return;
        }
        const bool is_array = origin.purpose == Purpose::kNumpy;
        const Bytes size = is_array ? catalog[block.site].requested : block.requested;
        if (suspect->sizes.size() < kMostSizes) suspect->sizes.insert(size);
        if (size >= Suspect::kSurelySampled) suspect->large_blocks.insert(address);
        if (suspect->addresses.size() < kMaxAddresses) suspect->addresses.push_back(address);
        suspect->allocator = block.allocator;
    });
    for (size_t at = 0; at < suspects.size(); ++at) {
        Suspect& suspect = suspects[at];
        // If most of it has gone since the last look, whoever holds the rest is not who held it.
        if (suspect.bytes == 0 || still_there[at] * 2 < retained_[suspect.key].bytes) continue;
        sort_and_thin(suspect.samples);
        std::ranges::sort(suspect.addresses);
        suspect.places = largest_places(by_place[at]);
        for (const PlaceId place : suspect.places)
            for_each_library_file(catalog, place, [&](const std::string& file) { suspect.library_files.insert(file); });
        // So that none of the line's places is left with an earlier answer.
        for (const PlaceId place : searches_[suspect.key].places) {
            if (std::ranges::count(suspect.places, place) == 0 && !searches_.contains(key_of_stack(catalog, place)))
                suspect.places.push_back(place);
        }
    }
}

std::vector<Suspect> Suspects::take(const Ledger& ledger, bool all) {
    const Serial newest = all ? ledger.last_serial() : settled_;
    if (all) measure(ledger, newest);
    std::vector<Suspect> suspects = choose(ledger.now(), all);
    if (suspects.empty()) return suspects;
    add_minor_lines(suspects);
    gather_blocks(ledger, newest, suspects);
    std::erase_if(suspects, [](const Suspect& suspect) { return suspect.places.empty(); });
    return suspects;
}

}  // namespace tfmemprof
