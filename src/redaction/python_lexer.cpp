#include "redaction/python_lexer.h"

#include <utility>

#include "redaction/characters.h"

namespace tfmemprof::redaction {

PythonToken PythonLexer::advance_to(size_t end, TokenKind kind) {
    return {.kind = kind, .text = slice(source_, std::exchange(index_, end), end)};
}

PythonToken PythonLexer::read_string(TokenKind kind) {
    const char quote = source_[index_];
    const bool is_triple = get_character(source_, index_ + 1) == quote && get_character(source_, index_ + 2) == quote;
    const std::string_view delimiter = source_.substr(index_, is_triple ? 3 : 1);
    size_t end = index_ += delimiter.size();
    while (end < source_.size() && (is_triple || !is_line_break(source_[end]))) {
        if (source_[end] == quote && source_.substr(end).starts_with(delimiter)) {
            const PythonToken token = advance_to(end, kind);
            index_ += delimiter.size();
            return token;
        }
        if (source_[end] == '\\') end += source_.substr(end + 1).starts_with("\r\n") ? 2 : 1;
        ++end;
    }
    return advance_to(std::min(end, source_.size()), kind);
}

PythonToken PythonLexer::read_token() {
    index_ = skip_while(source_, index_, is_blank);
    while (get_character(source_, index_) == '\\' && is_line_break(get_character(source_, index_ + 1)))
        index_ = skip_while(source_, index_ + 1, is_whitespace);
    if (index_ == source_.size()) return {};
    const char character = source_[index_];
    if (is_line_break(character)) return advance_to(index_ + 1, TokenKind::kNewline);
    if (is_quote(character)) return read_string(TokenKind::kString);
    if (character == '#') {
        const size_t end = skip_while(source_, ++index_, [](char next) { return !is_line_break(next); });
        return advance_to(end, TokenKind::kComment);
    }
    if (!is_identifier_character(character)) {
        const bool is_pair = get_character(source_, index_ + 1) == '=' && is_one_of(character, "=!<>:+");
        return advance_to(index_ + (is_pair ? 2 : 1), TokenKind::kOperator);
    }
    const PythonToken name = advance_to(skip_while(source_, index_, is_identifier_character), TokenKind::kName);
    const bool is_prefix = is_quote(get_character(source_, index_)) && name.text.size() <= 2 &&
                           name.text.find_first_not_of("bBfFrRtTuU") == kNotFound;
    if (!is_prefix) return name;
    return read_string(name.text.find_first_of("fFtT") == kNotFound ? TokenKind::kString : TokenKind::kFormatString);
}

}  // namespace tfmemprof::redaction
