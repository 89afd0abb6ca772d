// Finds credentials in a command line, where quoting tells exactly how far each value extends.

#include <string>

#include "redaction/characters.h"
#include "redaction/known_values.h"
#include "redaction/options.h"
#include "redaction/values.h"

namespace tfmemprof::redaction {
namespace {

struct ShellWord {
    std::string text;             // Without its quotes and escapes.
    std::vector<size_t> offsets;  // In the command, of each character of `text`.
};

// Reads the word at `index` and advances `index` past it. An unclosed quote extends to the end of the command.
ShellWord read_shell_word(std::string_view command, std::string_view separators, size_t& index) {
    ShellWord word;
    for (char quote = '\0'; index < command.size(); ++index) {
        const char character = command[index];
        if (quote == '\0' && is_one_of(character, separators)) break;
        if (quote == '\0' ? is_quote(character) : character == quote) {
            quote = quote == '\0' ? character : '\0';
            continue;
        }
        const char next = get_character(command, index + 1);
        if (character == '\\' && quote != '\'' && is_one_of(next, quote == '"' ? "\"\\$`" : "\"'\\$` ")) ++index;
        word.text += command[index];
        word.offsets.push_back(index);
    }
    return word;
}

// Maps `match`, a view into word.text, back to `command`. It is split around quotes, so that they stay balanced.
void add_word_match(std::string_view command, const ShellWord& word, std::string_view match, Matches& matches) {
    const auto first = static_cast<size_t>(match.data() - word.text.data());
    for (size_t index = first; index < first + match.size(); ++index) {
        const size_t offset = word.offsets[index];
        const bool is_escaped =
            get_character(command, offset - 1) == '\\' && (index == 0 || word.offsets[index - 1] != offset - 1);
        const size_t begin = is_escaped ? offset - 1 : offset;
        const bool is_adjacent = index > first && word.offsets[index - 1] + 1 == begin;
        if (is_adjacent) {
            matches.back() = {matches.back().data(), command.data() + offset + 1};
        } else {
            matches.push_back(slice(command, begin, offset + 1));
        }
    }
}

class ArgumentScanner {
public:
    explicit ArgumentScanner(int depth) : depth_(depth) {}

    // Call with each word in order. Returns views into `word`.
    Matches scan(std::string_view word) {
        Matches matches;
        const bool is_script = previous_word_.starts_with('-') && !previous_word_.starts_with("--") &&
                               previous_word_.ends_with('c') && std::ranges::any_of(word, is_whitespace);
        if (!is_script) scan_argument(word, matches);
        scan_text(word, depth_, matches);
        if (depth_ < kMaxNestingDepth && std::ranges::any_of(word, is_whitespace))
            scan_command(word, depth_ + 1, matches);
        sensitivity_ = options_.classify_next_word(word);
        previous_word_ = word;
        return matches;
    }

private:
    static void add_if_credential(std::string_view value, Sensitivity sensitivity, Matches& matches) {
        if (!is_credential(value, sensitivity)) return;
        matches.push_back(value);
        remember_value(value);
    }

    void scan_argument(std::string_view word, Matches& matches) const {
        const bool is_option = word.starts_with("--") || (word.starts_with('-') && word.size() == 2);
        if (!is_option) add_if_credential(word, sensitivity_, matches);
        add_if_credential(options_.find_embedded_password(previous_word_, word), Sensitivity::kCertain, matches);
        // Hydra writes +name=value and ++name=value.
        const size_t name_end = skip_while(word, word.find_first_not_of('+'), is_name_character);
        const bool is_assignment = get_character(word, name_end) == '=';
        const std::string_view name = is_assignment ? word.substr(0, name_end) : previous_word_;
        const std::string_view value = is_assignment ? word.substr(name_end + 1) : word;
        if (is_assignment) add_if_credential(value, classify_name(name), matches);
        if ((!is_option || is_assignment) && is_standalone_credential(value) && !is_digest_name(name))
            matches.push_back(value);
    }

    int depth_;
    OptionTracker options_;
    std::string previous_word_;
    Sensitivity sensitivity_ = Sensitivity::kNone;  // Of the next word.
};

}  // namespace

void scan_command(std::string_view text, int depth, Matches& matches) {
    // Only a script has operators. Release 0.1 stored some commands unquoted, so there ";" may be part of a value.
    const std::string_view separators = depth == 0 ? " \t\r\n" : " \t\r\n;&|";
    ArgumentScanner scanner(depth);
    for (size_t index = text.find_first_not_of(separators); index != kNotFound;
         index = text.find_first_not_of(separators, index)) {
        const ShellWord word = read_shell_word(text, separators, index);
        for (const std::string_view match : scanner.scan(word.text)) add_word_match(text, word, match, matches);
    }
}

}  // namespace tfmemprof::redaction
