// What is known of the bytes on a simulated card, and which bytes on the host were made up in their place.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "ledger/ids.h"
#include "probe/word.h"

namespace tfmemprof {

struct Range {
    Word start = 0;
    Bytes size = 0;

    Word end() const { return start + size; }
};

// Any thread may call it. Its lock is the innermost of all.
class Contents {
public:
    // No more is known of one tensor, but that all its bytes are the same.
    static constexpr Bytes kLargestKnown = kMiB;

    // A block starts out unknown, whatever its last owner left.
    void add_block(Range block);
    // Returns whether there was such a block.
    bool remove_block(Word start);
    // 0 if no block holds the address.
    Word block_around(Word address) const;

    void set_known(Word start, std::string bytes);
    void set_uniform(Range range, char byte);
    // For the host. It holds only within a block, as nobody would tell us when other memory is reused.
    void set_made_up(Range range);
    void forget(Range range);

    std::optional<std::string> known(Range range) const;
    std::optional<char> uniform(Range range) const;
    bool is_made_up(Range range) const;

private:
    // Beyond this, the oldest of the larger values are forgotten. They are mostly weights.
    static constexpr Bytes kBudget = 64 * kMiB;
    static constexpr Bytes kNeverForgotten = 4096;

    enum class State : uint8_t { kKnown, kUniform, kMadeUp };
    struct Stretch {
        Bytes size = 0;
        State state{};
        std::string bytes;
    };
    using Stretches = std::map<Word, Stretch>;

    void put(Word start, Stretch stretch);
    void erase(Range range);
    Stretches::const_iterator first_in(Range range) const;

    mutable std::mutex lock_;
    std::map<Word, Bytes> blocks_;
    Stretches stretches_;  // Disjoint.
    std::deque<Word> large_values_;
    Bytes stored_ = 0;
};

}  // namespace tfmemprof
