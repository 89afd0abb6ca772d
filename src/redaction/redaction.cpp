#include "redaction/redaction.h"

#include "redaction/characters.h"
#include "redaction/known_values.h"
#include "redaction/values.h"

namespace tfmemprof {

using namespace redaction;

namespace {

constexpr size_t kMaxCommandBytes = 4096;

struct ByteRange {
    size_t begin = 0;
    size_t end = 0;
};

// Appends the part of each line that `range` covers, without the surrounding whitespace.
void split_at_line_breaks(std::string_view text, ByteRange range, std::vector<ByteRange>& ranges) {
    text = text.substr(0, range.end);
    for (size_t begin = skip_while(text, range.begin, is_whitespace); begin < text.size();) {
        const size_t line_end = skip_while(text, begin, [](char character) { return !is_line_break(character); });
        ranges.push_back({.begin = begin, .end = text.find_last_not_of(" \t", line_end - 1) + 1});
        begin = skip_while(text, line_end, is_whitespace);
    }
}

// Sorted, disjoint, and each within one line.
std::vector<ByteRange> find_credentials(std::string_view text, Syntax syntax) {
    Matches matches;
    switch (syntax) {
        case Syntax::kText: scan_text(text, 0, matches); break;
        case Syntax::kPython: scan_python(text, 0, matches); break;
        case Syntax::kCommand: scan_command(text, 0, matches); break;
    }
    scan_token_formats(text, matches);
    scan_known_values(text, matches);
    std::ranges::sort(matches, {}, [](std::string_view match) { return match.data(); });
    std::vector<ByteRange> ranges;
    ByteRange merged;
    for (const std::string_view match : matches) {
        const auto begin = static_cast<size_t>(match.data() - text.data());
        if (begin > merged.end) {
            split_at_line_breaks(text, merged, ranges);
            merged.begin = begin;
        }
        merged.end = std::max(merged.end, begin + match.size());
    }
    split_at_line_breaks(text, merged, ranges);
    return ranges;
}

std::string quote_argument(std::string_view argument) {
    const auto is_safe = [](char character) {
        return is_alphanumeric(character) || is_one_of(character, "_@%+=:,./-");
    };
    if (!argument.empty() && std::ranges::all_of(argument, is_safe)) return std::string(argument);
    std::string quoted = "'";
    for (const char& character : argument) quoted += character == '\'' ? R"('"'"')" : std::string_view(&character, 1);
    return quoted + "'";
}

}  // namespace

std::string redact(std::string_view text, Syntax syntax) {
    std::string redacted;
    size_t copied = 0;
    for (const ByteRange& range : find_credentials(text, syntax)) {
        redacted.append(slice(text, copied, range.begin)).append(kRedacted);
        copied = range.end;
    }
    redacted.append(text.substr(copied));
    return redacted;
}

std::vector<size_t> find_credential_lines(std::string_view source) {
    std::vector<size_t> lines;
    size_t line = 0;
    size_t counted = 0;
    for (const ByteRange& range : find_credentials(source, Syntax::kPython)) {
        line += static_cast<size_t>(std::ranges::count(slice(source, counted, range.begin), '\n'));
        counted = range.begin;
        if (lines.empty() || lines.back() != line) lines.push_back(line);
    }
    return lines;
}

std::string format_command(const std::vector<std::string>& arguments) {
    std::string command;
    for (const std::string& argument : arguments)
        command.append(command.empty() ? "" : " ").append(quote_argument(argument));
    return redact(command, Syntax::kCommand).substr(0, kMaxCommandBytes);
}

void remember_environment_entry(std::string_view entry) {
    const size_t separator = entry.find('=');
    const std::string_view name = entry.substr(0, separator);
    if (separator == kNotFound || name == "PWD") return;
    const std::string_view value = entry.substr(separator + 1);
    // Some variables, such as GOOGLE_APPLICATION_CREDENTIALS, hold the path of a credential; kLikely exempts paths.
    if (is_credential(value, std::min(classify_name(name), Sensitivity::kLikely))) remember_value(value);
    // DATABASE_URL holds a password under an ordinary name. The scanners remember what they match.
    Matches matches;
    scan_text(value, 0, matches);
}

bool matches_stored_line(std::string_view stored, std::string_view current) {
    // The truncation may have split a placeholder or a UTF-8 sequence, so the last bytes are not compared.
    const bool is_truncated = stored.size() + 1 >= kMaxStoredLineBytes;
    if (is_truncated) stored = stored.substr(0, kMaxStoredLineBytes - kRedacted.size());
    size_t index = 0;
    for (bool is_first = true;; is_first = false) {
        const size_t placeholder = stored.find(kRedacted);
        std::string_view part = stored.substr(0, placeholder);
        if (placeholder == kNotFound && !is_truncated)
            return is_first ? current == part : current.substr(index).ends_with(part);
        if (const size_t split = part.rfind('[');
            placeholder == kNotFound && split != kNotFound && kRedacted.starts_with(part.substr(split)))
            part = part.substr(0, split);
        index = current.find(part, index);
        if (index == kNotFound || (is_first && index != 0)) return false;
        if (placeholder == kNotFound) return true;
        index += part.size();
        stored.remove_prefix(placeholder + kRedacted.size());
    }
}

bool is_literal_key(std::string_view key, std::string_view source_line) {
    if (key.empty()) return true;
    for (size_t index = source_line.find(key); index != kNotFound; index = source_line.find(key, index + 1)) {
        if (!is_identifier_character(get_character(source_line, index - 1)) &&
            !is_identifier_character(get_character(source_line, index + key.size())))
            return !is_opaque(key);
    }
    return false;
}

}  // namespace tfmemprof
