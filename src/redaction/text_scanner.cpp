// Finds credentials in text of unknown syntax: messages, comments, configuration, headers and shell fragments.

#include "redaction/characters.h"
#include "redaction/known_values.h"
#include "redaction/options.h"
#include "redaction/values.h"

namespace tfmemprof::redaction {
namespace {

// In prose, a credential is expected within this many words after a word such as "token".
constexpr int kProseWindowWords = 4;

struct TextValue {
    std::string_view text;
    size_t end = 0;  // After the closing quote, if any.
    bool is_quoted = false;
};

class TextScanner {
public:
    TextScanner(std::string_view text, Matches& matches) : text_(text), matches_(matches) {}

    void scan() {
        for (size_t index = 0; index < text_.size();) {
            const char character = text_[index];
            if (is_name_character(character)) {
                const size_t end = skip_while(text_, index, is_name_character);
                index = std::max(end, scan_word(index, end));
                previous_word_ = slice(text_, word_begin_, end);
                continue;
            }
            if (is_line_break(character)) prose_words_left_ = 0;
            index += character == '\\' && is_one_of(get_character(text_, index + 1), "nrt") ? 2 : 1;
        }
    }

private:
    // 1 for a quote, 2 for an escaped one, and otherwise 0.
    size_t get_quote_length(size_t index) const {
        if (is_quote(get_character(text_, index))) return 1;
        return get_character(text_, index) == '\\' && is_quote(get_character(text_, index + 1)) ? 2 : 0;
    }

    TextValue read_value(size_t begin, std::string_view terminators = {}) const {
        const std::string_view quote = slice(text_, begin, begin + get_quote_length(begin));
        size_t end = begin += quote.size();
        for (; end < text_.size() && !is_line_break(text_[end]); ++end) {
            const char character = text_[end];
            const bool is_escaped_break = character == '\\' && is_one_of(get_character(text_, end + 1), "nr");
            if (quote.empty() ? is_blank(character) || is_one_of(character, terminators) || is_escaped_break ||
                                    get_quote_length(end) > 0
                              : text_.substr(end).starts_with(quote))
                break;
            if (character == '\\') ++end;
        }
        std::string_view value = slice(text_, begin, end);
        if (quote.empty()) value = trim_punctuation(value);
        return {.text = value, .end = end + quote.size(), .is_quoted = !quote.empty()};
    }

    static std::string_view trim_punctuation(std::string_view value) {
        const std::string_view trailing = contains(value, "{") ? ",;.)`" : ",;.)`}";
        return value.substr(0, value.find_last_not_of(trailing) + 1);
    }

    // Returns the index at which to continue, or 0 if `value` is no credential.
    size_t add_if_credential(const TextValue& value, Sensitivity sensitivity) {
        if (!is_credential(value.text, sensitivity)) return 0;
        matches_.push_back(value.text);
        remember_if_opaque(value.text, sensitivity);
        prose_words_left_ = 0;
        return value.end;
    }

    // Reads the value at `begin`, unless an earlier rejected value covers it: rereading would take quadratic time.
    size_t scan_value(size_t begin, Sensitivity sensitivity, std::string_view terminators = {}) {
        const std::string_view sample = slice(text_, begin, begin + kMaxRereadBytes);
        if (begin + kMaxRereadBytes < rejected_end_ && sample.find_first_of(" &;,") == kNotFound) return 0;
        const TextValue value = read_value(begin, begin + kMaxRereadBytes < rejected_end_ ? "&;," : terminators);
        const size_t end = add_if_credential(value, sensitivity);
        if (end == 0) rejected_end_ = std::max(rejected_end_, value.end);
        return end;
    }

    size_t scan_word(size_t begin, size_t end) {
        word_begin_ = begin;
        const std::string_view word = slice(text_, begin, end);
        if (prose_words_left_ > 0) scan_prose_word(begin, end);
        if (word.starts_with('-') || previous_word_.starts_with('-')) {
            if (const size_t next = scan_embedded_password(begin); next != 0) return next;
        }
        const size_t name_end = end + get_quote_length(end);
        const size_t separator = skip_while(text_, name_end, is_blank);
        if (is_one_of(get_character(text_, separator), "=:")) return scan_assignment(begin, end, separator);
        // An argument list, as in a CalledProcessError: ['--token', 'VALUE']
        if (name_end != end && word.starts_with('-') && get_character(text_, separator) == ',') {
            const size_t value_begin = skip_while(text_, separator + 1, is_blank);
            const size_t quote_length = get_quote_length(value_begin);
            const bool is_value = quote_length > 0 && get_character(text_, value_begin + quote_length) != '-';
            return is_value ? scan_value(value_begin, options_.classify_next_word(word)) : 0;
        }
        if (name_end != end || separator == end) return 0;
        if (is_one_of(word, {"Bearer", "bearer", "Basic"})) return scan_value(separator, Sensitivity::kPossible);
        const Sensitivity option = options_.classify_next_word(word);
        if (!word.starts_with('-')) open_prose_window(word, classify_name(word));
        if (option == Sensitivity::kNone || get_character(text_, separator) == '-') return 0;
        // After a word of prose, scan_prose_word() applies its stricter test.
        return word.starts_with('-') || word == "login" ? scan_value(separator, option) : 0;
    }

    size_t scan_embedded_password(size_t begin) {
        if (!is_whitespace(get_character(text_, begin - 1)) && !is_quote(get_character(text_, begin - 1))) return 0;
        const TextValue word = read_value(begin);
        const std::string_view password = options_.find_embedded_password(previous_word_, word.text);
        return add_if_credential({.text = password, .end = word.end}, Sensitivity::kCertain);
    }

    void open_prose_window(std::string_view word, Sensitivity sensitivity) {
        if ((sensitivity >= Sensitivity::kLikely && word != "pass") || is_one_of(word, {"key", "Key", "KEY"}))
            prose_words_left_ = kProseWindowWords;
    }

    // "Invalid API key provided: VALUE", "# the old password was VALUE"
    void scan_prose_word(size_t begin, size_t end) {
        --prose_words_left_;
        const std::string_view word = trim_punctuation(slice(text_, begin, end));
        const bool is_delimited = !is_one_of(get_character(text_, begin - 1), "/=") &&
                                  !is_one_of(get_character(text_, end), "/=(") && !word.starts_with('-');
        if (is_delimited && std::ranges::any_of(word, is_digit) && !contains(word, ".") && is_opaque(word))
            matches_.push_back(word);
    }

    size_t scan_assignment(size_t begin, size_t end, size_t separator) {
        const std::string_view name = slice(text_, begin, end);
        const char before = get_character(text_, begin - 1);
        const bool is_query_parameter = is_one_of(before, "?&") && text_[separator] == '=';
        Sensitivity sensitivity = classify_name(name);
        if (is_query_parameter && (is_one_of(name, {"key", "sig", "code"}) || name.ends_with("ignature")))
            sensitivity = Sensitivity::kLikely;
        const size_t value_begin = skip_while(text_, separator + 1, is_blank);
        if (sensitivity == Sensitivity::kNone || is_one_of(get_character(text_, value_begin), "=:")) return 0;
        if (is_query_parameter) return scan_value(separator + 1, sensitivity, "&#");
        if (name.ends_with("uthorization") || name.ends_with("ookie")) return scan_header_value(value_begin);
        if (get_quote_length(value_begin) > 0) return scan_value(value_begin, sensitivity);
        // A list or a dict is left to scan_python().
        if (is_one_of(get_character(text_, value_begin), "[{(") && value_begin > separator + 1) return 0;
        if (text_[separator] == '=' && value_begin == separator + 1)
            return scan_value(value_begin, sensitivity, before == ';' ? ";" : "");
        open_prose_window(name, sensitivity);
        return scan_value(value_begin, limit_for_prose(separator, value_begin, sensitivity));
    }

    // `password: hunter` alone on a line is configuration. `password: the user's password`, `token = next(stream)` and
    // the tensor name `token:output:0` are not.
    Sensitivity limit_for_prose(size_t separator, size_t value_begin, Sensitivity sensitivity) const {
        const size_t value_end = skip_while(text_, value_begin, [](char character) {
            return !is_whitespace(character) && !is_one_of(character, "\\([:=");
        });
        const bool ends_flow_entry =
            sensitivity == Sensitivity::kCertain && is_one_of(get_character(text_, value_end - 1), ",}");
        const bool ends_line =
            ends_flow_entry || value_end == text_.size() || is_line_break(text_[value_end]) || text_[value_end] == '\\';
        const bool is_configuration =
            ends_line && (value_begin > separator + 1 || sensitivity == Sensitivity::kCertain);
        return is_configuration ? sensitivity : Sensitivity::kPossible;
    }

    // The scheme of an Authorization header stays readable.
    size_t scan_header_value(size_t begin) {
        begin += get_quote_length(begin);
        const size_t scheme_end = skip_while(text_, begin, is_letter);
        if (is_blank(get_character(text_, scheme_end))) begin = scheme_end + 1;
        size_t end = begin;
        while (end < text_.size() && !is_line_break(text_[end]) && !is_one_of(text_[end], "\"'\\")) {
            // Only a list of cookies or parameters continues after a space.
            if (is_blank(text_[end]) && !is_one_of(get_character(text_, end - 1), ";,")) break;
            ++end;
        }
        add_if_credential({.text = slice(text_, begin, end), .end = end}, Sensitivity::kLikely);
        return end;
    }

    static constexpr size_t kMaxRereadBytes = 256;

    std::string_view text_;
    Matches& matches_;
    OptionTracker options_;
    std::string_view previous_word_;
    size_t word_begin_ = 0;
    size_t rejected_end_ = 0;
    int prose_words_left_ = 0;
};

}  // namespace

void scan_text(std::string_view text, int depth, Matches& matches) {
    TextScanner(text, matches).scan();
    scan_userinfo(text, matches);
    if (depth < kMaxNestingDepth && std::ranges::any_of(text, is_quote)) scan_python(text, depth + 1, matches);
}

}  // namespace tfmemprof::redaction
