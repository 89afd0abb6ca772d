// The user:password@ part of URLs and connection strings.

#include "redaction/characters.h"
#include "redaction/known_values.h"
#include "redaction/redaction.h"
#include "redaction/values.h"

namespace tfmemprof::redaction {
namespace {

bool is_url_character(char character) {
    return !is_whitespace(character) && !is_quote(character) && !is_one_of(character, "<>`");
}

void add_password(std::string_view password, Matches& matches) {
    if (password.empty() || password == kRedacted || is_template_field(password)) return;
    matches.push_back(password);
    remember_if_opaque(password, Sensitivity::kCertain);
}

// `rest` follows "://". `is_truncated` says that the scanned text ends with it.
void scan_authority(std::string_view rest, bool is_truncated, Matches& matches) {
    const size_t user_end = std::min(rest.find_first_of(":/?#"), rest.size());
    if (get_character(rest, user_end) != ':' || (rest.starts_with('[') && !rest.starts_with(kRedacted))) {
        const size_t at_sign = rest.substr(0, user_end).rfind('@');
        if (at_sign != kNotFound && is_opaque(rest.substr(0, at_sign))) add_password(rest.substr(0, at_sign), matches);
        return;
    }
    const size_t begin = user_end + 1;
    const size_t port_end = skip_while(rest, begin, is_digit);
    const bool has_port =
        port_end > begin && port_end <= begin + 5 && (port_end == rest.size() || is_one_of(rest[port_end], "/?,;)"));
    if (has_port) return scan_authority(rest.substr(0, user_end), false, matches);
    // Users leave "/" and "@" unescaped in passwords: the password ends at the last "@" before the host's "/".
    const size_t first_at_sign = rest.find('@', begin);
    if (first_at_sign == kNotFound) {
        if (is_truncated && is_opaque(rest.substr(begin))) matches.push_back(rest.substr(begin));
        return;
    }
    add_password(slice(rest, begin, rest.rfind('@', rest.find('/', first_at_sign))), matches);
    if (is_standalone_credential(rest.substr(0, user_end))) matches.push_back(rest.substr(0, user_end));
}

void scan_urls(std::string_view text, Matches& matches) {
    constexpr std::string_view kSeparator = "://";
    for (size_t index = text.find(kSeparator); index != kNotFound;) {
        const size_t begin = index + kSeparator.size();
        index = text.find(kSeparator, begin);
        const size_t end = skip_while(text.substr(0, index), begin, is_url_character);
        scan_authority(slice(text, begin, end), end == text.size(), matches);
    }
}

// root:password@tcp(db:3306), as in a Go DSN, scp or a proxy setting.
void scan_bare_userinfo(std::string_view text, Matches& matches) {
    for (size_t index = text.find('@'); index != kNotFound; index = text.find('@', index + 1)) {
        size_t begin = index;
        while (begin > 0 && is_url_character(text[begin - 1]) && !is_one_of(text[begin - 1], "@/(=")) --begin;
        const std::string_view userinfo = slice(text, begin, index);
        const size_t colon = userinfo.find(':');
        const bool has_host = is_alphanumeric(get_character(text, index + 1));
        if (colon == kNotFound || colon == 0 || !has_host || userinfo.starts_with("mailto:")) continue;
        const bool is_image_digest = text.substr(index).starts_with("@sha256");
        if (!is_image_digest && get_character(text, begin - 1) != '/')
            add_password(userinfo.substr(colon + 1), matches);
    }
}

}  // namespace

void scan_userinfo(std::string_view text, Matches& matches) {
    scan_urls(text, matches);
    scan_bare_userinfo(text, matches);
}

}  // namespace tfmemprof::redaction
