// Knows whose code a file holds, where generated lines came from, and what the user's lines say.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ledger/interner.h"
#include "probe/python/loops.h"

namespace tfmemprof {

struct SourceLine {
    std::string file;
    uint32_t line = 0;
    std::string function;
    std::string owner;  // As in Frame.
};

class SourceFiles {
public:
    // Larger files give no source text, and longer lines are cut.
    static constexpr size_t kMaxFileBytes = 4 * kMiB;
    static constexpr size_t kMaxLineBytes = kMaxStoredLineBytes;

    // The longest root that a path starts with decides whether it is the user's.
    void add_root(std::string prefix, bool is_user) { roots_[std::move(prefix)] = is_user; }
    // Library code whose path contains `part` is of this kind; with a function, only that function.
    void add_rule(std::string part, std::string function, CodeKind kind);
    void add_generated(const std::string& file, std::map<uint32_t, SourceLine> lines) {
        generated_[file] = std::move(lines);
    }

    // A notebook's cell: its code goes by a file name that no file has.
    void add_cell(const std::string& file, const std::string& label, std::string_view text);
    Frame describe(SourceLine at, Interner& interner);
    CodeKind kind_of(const std::string& file, const std::string& function) const;
    bool is_user(const std::string& file) const;
    // What the catalog calls the file.
    std::string label_of(const std::string& file) const;
    // Redacted, and without their indentation. Takes a label too.
    const std::vector<std::string>& lines_of(const std::string& file);

private:
    struct Rule {
        std::string part;
        std::string function;
        CodeKind kind;
    };

    std::string_view text_of(const SourceLine& at);

    std::map<std::string, bool> roots_;
    std::vector<Rule> rules_;
    std::unordered_map<std::string, std::map<uint32_t, SourceLine>> generated_;
    std::unordered_map<std::string, std::string> cells_;
    std::unordered_map<std::string, std::vector<std::string>> lines_;
    std::unordered_map<std::string, std::vector<LineNesting>> nestings_;
};

}  // namespace tfmemprof
