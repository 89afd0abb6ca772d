#include "redaction/values.h"

#include "redaction/characters.h"
#include "redaction/redaction.h"

namespace tfmemprof::redaction {
namespace {

struct CharacterCounts {
    size_t digits = 0;
    size_t lower = 0;
    size_t upper = 0;
    // Between digit, lowercase and uppercase, except from uppercase to lowercase, with which any word may start.
    size_t transitions = 0;
    size_t longest_digit_run = 0;
    size_t longest_alphanumeric_run = 0;
};

CharacterCounts count_characters(std::string_view value) {
    CharacterCounts counts;
    size_t digit_run = 0;
    size_t alphanumeric_run = 0;
    char previous = '\0';
    for (const char character : value) {
        counts.digits += is_digit(character) ? 1 : 0;
        counts.lower += is_lower(character) ? 1 : 0;
        counts.upper += is_upper(character) ? 1 : 0;
        digit_run = is_digit(character) ? digit_run + 1 : 0;
        alphanumeric_run = is_alphanumeric(character) ? alphanumeric_run + 1 : 0;
        const bool changes_class =
            is_digit(previous) != is_digit(character) || (is_lower(previous) && is_upper(character));
        counts.transitions += alphanumeric_run > 1 && changes_class ? 1 : 0;
        counts.longest_digit_run = std::max(counts.longest_digit_run, digit_run);
        counts.longest_alphanumeric_run = std::max(counts.longest_alphanumeric_run, alphanumeric_run);
        previous = character;
    }
    return counts;
}

// Random base62 has 0.45 transitions per character, random hexadecimal 0.47, and a CamelCase name about 0.2.
bool looks_random(std::string_view value) {
    const auto is_allowed = [](char character) { return is_base64_character(character) || is_one_of(character, "_-"); };
    if (value.size() < 20 || !std::ranges::all_of(value, is_allowed)) return false;
    const CharacterCounts counts = count_characters(value);
    return counts.digits > 0 && counts.longest_alphanumeric_run >= 14 && counts.transitions * 100 >= value.size() * 28;
}

bool is_number(std::string_view value) {
    return std::ranges::all_of(value,
                               [](char character) { return is_digit(character) || is_one_of(character, ".-_"); });
}

bool is_path(std::string_view value) {
    for (const std::string_view extension : {".json", ".pem", ".py", ".txt", ".yaml", ".yml"}) {
        if (value.ends_with(extension)) return true;
    }
    return (value.starts_with('/') || value.starts_with("./") || value.starts_with("~/")) && !looks_random(value);
}

// [PAD], </s>, <|endoftext|>
bool is_special_token(std::string_view value) {
    const bool is_bracketed =
        (value.starts_with('[') && value.ends_with(']')) || (value.starts_with('<') && value.ends_with('>'));
    return is_bracketed && count_characters(value).longest_digit_run < 3;
}

}  // namespace

bool is_template_field(std::string_view value) {
    if (value.starts_with("${") || value.starts_with("$(") || value.starts_with("%(") || value == "%s") return true;
    // ODBC puts a password in braces too.
    if (value.starts_with('{'))
        return value.ends_with('}') && !contains(value, ":") && count_characters(value).digits < 3;
    const auto is_variable_character = [](char character) { return is_upper(character) || character == '_'; };
    return value.size() > 1 && value[0] == '$' && skip_while(value, 1, is_variable_character) == value.size();
}

bool is_opaque(std::string_view value) {
    const auto is_allowed = [](char character) {
        return is_base64_character(character) || is_one_of(character, "_-.~!@#$%^&*:");
    };
    if (value.size() < 8 || !std::ranges::all_of(value, is_allowed) || is_path(value)) return false;
    const CharacterCounts counts = count_characters(value);
    if (counts.lower + counts.upper == 0) return counts.longest_digit_run >= 12;
    if (looks_random(value) || contains(value, "secret") || contains(value, "passw")) return true;
    // A layer's path, or a qualified name such as dtypes.Complex128.
    if (contains(value, "/") || (contains(value, ".") && counts.digits <= 3)) return false;
    // conv_256, block3_512
    const bool is_sized_name = counts.upper == 0 && counts.digits <= 5 && value.size() < 16 && contains(value, "_");
    if (is_sized_name) return false;
    const bool is_long = value.size() >= 12;
    const bool is_unbroken = counts.upper == 0 && counts.longest_alphanumeric_run >= 16;
    return is_unbroken || counts.longest_digit_run >= 3 || (counts.upper > 0 && counts.digits > 0) ||
           counts.transitions * 100 >= value.size() * 28 || (is_long && (counts.lower == 0 || contains(value, "-")));
}

bool is_credential(std::string_view value, Sensitivity sensitivity) {
    if (sensitivity == Sensitivity::kNone || value.empty() || value == kRedacted || is_template_field(value))
        return false;
    if (sensitivity == Sensitivity::kPossible) return is_opaque(value);
    if (is_one_of(value, {"true", "True", "false", "False", "none", "None", "null"})) return false;
    if (sensitivity == Sensitivity::kCertain) return !is_number(value) || value.size() >= 4;
    if (is_number(value)) return value.size() >= 8;
    return value.size() >= 4 && !is_path(value) && !is_special_token(value) &&
           !is_one_of(value, {"Basic ", "Bearer ", "Token "});
}

bool is_standalone_credential(std::string_view value) {
    if (looks_random(value)) return !value.starts_with('/');
    const size_t suffix = value.find_last_not_of("0123456789") + 1;
    if (value.size() < suffix + 3 || !std::ranges::all_of(value, is_name_character)) return false;
    const std::string_view stem = value.substr(0, value.find_last_not_of("0123456789_-") + 1);
    return stem.ends_with("KEY") || classify_name(stem) >= Sensitivity::kLikely;
}

}  // namespace tfmemprof::redaction
