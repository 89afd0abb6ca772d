#include "probe/simulation/contents.h"

namespace tfmemprof {

void Contents::add_block(Range block) {
    const std::scoped_lock held(lock_);
    blocks_[block.start] = block.size;
    erase(block);
}

bool Contents::remove_block(Word start) {
    const std::scoped_lock held(lock_);
    const auto block = blocks_.extract(start);
    if (block) erase({start, block.mapped()});
    return !block.empty();
}

Word Contents::block_around(Word address) const {
    const std::scoped_lock held(lock_);
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return 0;
    const auto [start, size] = *std::prev(after);
    return address - start < size ? start : 0;
}

void Contents::set_known(Word start, std::string bytes) {
    const std::scoped_lock held(lock_);
    const Bytes size = bytes.size();
    put(start, {.size = size, .state = State::kKnown, .bytes = std::move(bytes)});
    if (size > kNeverForgotten) large_values_.push_back(start);
    while (!large_values_.empty() && (stored_ > kBudget || large_values_.size() > kBudget / kNeverForgotten)) {
        const auto oldest = stretches_.find(large_values_.front());
        large_values_.pop_front();
        if (oldest != stretches_.end() && oldest->second.bytes.size() > kNeverForgotten && stored_ > kBudget)
            erase({oldest->first, oldest->second.size});
    }
}

void Contents::set_uniform(Range range, char byte) {
    const std::scoped_lock held(lock_);
    put(range.start, {.size = range.size, .state = State::kUniform, .bytes = {byte}});
}

void Contents::set_made_up(Range range) {
    if (block_around(range.start) == 0) return;
    const std::scoped_lock held(lock_);
    put(range.start, {.size = range.size, .state = State::kMadeUp});
}

void Contents::forget(Range range) {
    const std::scoped_lock held(lock_);
    erase(range);
}

std::optional<std::string> Contents::known(Range range) const {
    if (range.size > kLargestKnown) return std::nullopt;
    const std::scoped_lock held(lock_);
    std::string bytes;
    for (auto at = first_in(range); bytes.size() < range.size; ++at) {
        const Word next = range.start + bytes.size();
        if (at == stretches_.end() || at->first > next || at->second.state == State::kMadeUp) return std::nullopt;
        const Bytes count = std::min(at->first + at->second.size, range.end()) - next;
        if (at->second.state == State::kUniform) {
            bytes.append(count, at->second.bytes[0]);
        } else {
            bytes.append(at->second.bytes, next - at->first, count);
        }
    }
    return bytes;
}

std::optional<char> Contents::uniform(Range range) const {
    const std::scoped_lock held(lock_);
    const auto at = first_in(range);
    const bool covers =
        at != stretches_.end() && at->first <= range.start && at->first + at->second.size >= range.end();
    return covers && at->second.state == State::kUniform ? std::optional(at->second.bytes[0]) : std::nullopt;
}

bool Contents::is_made_up(Range range) const {
    const std::scoped_lock held(lock_);
    const auto at = first_in(range);
    return range.size > 0 && at != stretches_.end() && at->first < range.end() && at->second.state == State::kMadeUp;
}

Contents::Stretches::const_iterator Contents::first_in(Range range) const {
    const auto after = stretches_.upper_bound(range.start);
    const bool starts_within =
        after != stretches_.begin() && range.start - std::prev(after)->first < std::prev(after)->second.size;
    return starts_within ? std::prev(after) : after;
}

void Contents::put(Word start, Stretch stretch) {
    if (stretch.size == 0) return;
    erase({start, stretch.size});
    stored_ += stretch.bytes.size();
    stretches_[start] = std::move(stretch);
}

// A stretch that is partly overwritten goes as a whole, since to know less is never wrong on a card.
void Contents::erase(Range range) {
    for (auto at = first_in(range); range.size > 0 && at != stretches_.end() && at->first < range.end();) {
        stored_ -= at->second.bytes.size();
        at = stretches_.erase(at);
    }
}

}  // namespace tfmemprof
