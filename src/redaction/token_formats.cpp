// Credentials that identify themselves: tokens with a provider's prefix, and PEM private keys.

#include <array>

#include "redaction/characters.h"
#include "redaction/scanners.h"

namespace tfmemprof::redaction {
namespace {

struct TokenFormat {
    std::string_view prefix;
    std::string_view punctuation = "_-";  // Allowed after the prefix, besides letters and digits.
};

// Providers lengthen their tokens over time, so only a common minimum is checked.
constexpr size_t kMinBodyBytes = 16;
constexpr size_t kMinTruncatedBodyBytes = 6;

constexpr auto kTokenFormats = std::to_array<TokenFormat>({
    // Model hubs, model APIs and experiment trackers. "sk-" covers OpenAI, Anthropic and their imitators.
    {"hf_"},
    {"api_org_"},
    {"sk-"},
    {"gsk_"},
    {"r8_"},
    {"pplx-"},
    {"xai-"},
    {"nvapi-"},
    {"wandb_v1_"},
    {"KGAT_"},
    {"lsv2_"},
    {"pcsk_"},
    {"dapi", "-"},
    {"pnu_"},
    // Clouds.
    {"AKIA", ""},
    {"ASIA", ""},
    {"ABSK", "+/="},
    {"bedrock-api-key-", "+/="},
    {"AIza"},
    {"ya29.", "_-."},
    {"GOCSPX-"},
    {"LTAI", ""},
    {"dop_v1_"},
    {"doo_v1_"},
    {"dor_v1_"},
    {"HRKU-"},
    {"sha256~"},
    // Code hosts and package registries.
    {"ghp_"},
    {"gho_"},
    {"ghu_"},
    {"ghs_"},
    {"ghr_"},
    {"github_pat_"},
    {"glpat-", "_-."},
    {"gldt-"},
    {"glrt-", "_-."},
    {"glcbt-"},
    {"glptt-"},
    {"pypi-AgE"},
    {"npm_"},
    {"dckr_pat_"},
    {"AKCp", ""},
    // Secret stores, monitoring, messaging and payments.
    {"hvs."},
    {"hvb."},
    {"dp.pt."},
    {"AGE-SECRET-KEY-"},
    {"ops_eyJ", "+/="},
    {"glc_", "+/="},
    {"glsa_"},
    {"sntryu_"},
    {"sntrys_", "_+/="},
    {"xoxa-"},
    {"xoxb-"},
    {"xoxe-"},
    {"xoxp-"},
    {"xoxr-"},
    {"xoxs-"},
    {"xapp-"},
    {"SG.", "_-."},
    {"sk_live_"},
    {"sk_test_"},
    {"rk_live_"},
    // URLs whose path is the credential.
    {"hooks.slack.com/", "/"},
    {"discord.com/api/webhooks/", "_-/"},
    {"api.telegram.org/bot", "_-:"},
    // Base64 of a JSON object: a JWT, or a Neptune or Grafana key.
    {"eyJ", "_-.="},
});

constexpr size_t hash_pair(char first, char second) {
    return ((static_cast<size_t>(static_cast<unsigned char>(first)) * 67) + static_cast<unsigned char>(second)) % 4096;
}

// By hash_pair() of a prefix's first two characters. It rules out nearly every word with one load.
constexpr auto kMayStartPrefix = [] {
    std::array<bool, 4096> table{};
    for (const TokenFormat& format : kTokenFormats) table[hash_pair(format.prefix[0], format.prefix[1])] = true;
    return table;
}();

// Tells a token from an identifier such as hf_hub_download_with_retries or hf_AutoModelForCausalLM.
bool is_generated(std::string_view body) {
    const auto upper_count = static_cast<size_t>(std::ranges::count_if(body, is_upper));
    const auto digit_count = static_cast<size_t>(std::ranges::count_if(body, is_digit));
    const bool has_separator = body.find_first_of("_-") != kNotFound;
    return (upper_count + digit_count) * 10 >= body.size() * 3 || (!has_separator && body.size() >= 30);
}

// Returns the index at which to continue.
size_t scan_token(std::string_view text, size_t index, Matches& matches) {
    for (const TokenFormat& format : kTokenFormats) {
        if (format.prefix[0] != text[index] || !text.substr(index).starts_with(format.prefix)) continue;
        const auto is_allowed = [&](char character) {
            return is_alphanumeric(character) || is_one_of(character, format.punctuation);
        };
        // Judging a bounded sample keeps a long run of prefixes linear.
        const size_t begin = index + format.prefix.size();
        const size_t sample_end = skip_while(text.substr(0, begin + 64), begin, is_allowed);
        const size_t min_bytes = sample_end == text.size() && index > 0 ? kMinTruncatedBodyBytes : kMinBodyBytes;
        if (sample_end - begin < min_bytes || !is_generated(slice(text, begin, sample_end))) continue;
        const size_t end = skip_while(text, sample_end, is_allowed);
        matches.push_back(slice(text, index, end));
        return end;
    }
    return index + 1;
}

// The body may be spread over string literals or comments, so only its base64 runs are matched.
size_t scan_private_key_body(std::string_view text, size_t index, Matches& matches) {
    while (index < text.size() && !text.substr(index).starts_with("-----")) {
        const char character = text[index];
        if (is_base64_character(character)) {
            const size_t end = skip_while(text, index, is_base64_character);
            if (end - index > 1) matches.push_back(slice(text, index, end));
            index = end;
        } else if (is_whitespace(character) || is_one_of(character, "\\\"'#,:-")) {
            index += character == '\\' ? 2 : 1;
        } else {
            break;
        }
    }
    return index;
}

void scan_private_keys(std::string_view text, Matches& matches) {
    constexpr std::string_view kBegin = "-----BEGIN ";
    for (size_t index = text.find(kBegin); index != kNotFound; index = text.find(kBegin, index)) {
        const size_t label_end = skip_while(
            text, index + kBegin.size(), [](char character) { return is_alphanumeric(character) || character == ' '; });
        const bool is_private = contains(slice(text, index, label_end), "PRIVATE KEY");
        index = is_private ? scan_private_key_body(text, label_end + 5, matches) : label_end;
    }
}

}  // namespace

void scan_token_formats(std::string_view text, Matches& matches) {
    for (size_t index = 0; index + 1 < text.size();) {
        // An escape such as \n or %3D also ends the previous word.
        const bool starts_token = kMayStartPrefix[hash_pair(text[index], text[index + 1])] &&
                                  (!is_alphanumeric(get_character(text, index - 1)) ||
                                   get_character(text, index - 2) == '\\' || get_character(text, index - 3) == '%');
        index = starts_token ? scan_token(text, index, matches) : index + 1;
    }
    scan_private_keys(text, matches);
}

}  // namespace tfmemprof::redaction
