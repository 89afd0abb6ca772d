// ASCII character classes and scanning. <cctype> is avoided because it depends on the locale.
#pragma once

#include <algorithm>
#include <string_view>

namespace tfmemprof::redaction {

constexpr size_t kNotFound = std::string_view::npos;

constexpr bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

constexpr bool is_lower(char character) {
    return character >= 'a' && character <= 'z';
}

constexpr bool is_upper(char character) {
    return character >= 'A' && character <= 'Z';
}

constexpr bool is_letter(char character) {
    return is_lower(character) || is_upper(character);
}

constexpr bool is_alphanumeric(char character) {
    return is_letter(character) || is_digit(character);
}

constexpr bool is_identifier_character(char character) {
    return is_alphanumeric(character) || character == '_';
}

// Of a variable, an option, an HTTP header or a dotted configuration key.
constexpr bool is_name_character(char character) {
    return is_identifier_character(character) || character == '-' || character == '.';
}

constexpr bool is_base64_character(char character) {
    return is_alphanumeric(character) || character == '+' || character == '/' || character == '=';
}

constexpr bool is_blank(char character) {
    return character == ' ' || character == '\t';
}

constexpr bool is_line_break(char character) {
    return character == '\n' || character == '\r';
}

constexpr bool is_whitespace(char character) {
    return is_blank(character) || is_line_break(character);
}

constexpr bool is_quote(char character) {
    return character == '"' || character == '\'';
}

constexpr bool is_one_of(char character, std::string_view characters) {
    return std::ranges::any_of(characters, [=](char candidate) { return candidate == character; });
}

constexpr bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

constexpr bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != kNotFound;
}

// Returns '\0' if `index` is out of range, which includes `0 - 1`.
constexpr char get_character(std::string_view text, size_t index) {
    return index < text.size() ? text[index] : '\0';
}

// The first index from `index` on whose character fails `predicate`, or text.size().
template <class Predicate>
constexpr size_t skip_while(std::string_view text, size_t index, const Predicate& predicate) {
    while (index < text.size() && predicate(text[index])) ++index;
    return std::min(index, text.size());
}

constexpr std::string_view slice(std::string_view text, size_t begin, size_t end) {
    begin = std::min(begin, text.size());
    return text.substr(begin, std::max(begin, end) - begin);
}

}  // namespace tfmemprof::redaction
