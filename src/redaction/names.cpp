#include "redaction/names.h"

#include <array>
#include <span>

#include "redaction/characters.h"

namespace tfmemprof::redaction {
namespace {

// The lowercase words of a snake_case, kebab-case, dotted or camelCase name. Digits separate words and are dropped.
class NameWords {
public:
    explicit NameWords(std::string_view name) {
        if (name.size() > kMaxNameBytes) name.remove_prefix(name.size() - kMaxNameBytes);
        for (size_t index = 0; index < name.size(); ++index) {
            const char character = name[index];
            if (!is_letter(character)) continue;
            const char previous = get_character(name, index - 1);
            const bool starts_camel_word =
                is_upper(character) && (is_lower(previous) || is_lower(get_character(name, index + 1)));
            if (!is_letter(previous) || starts_camel_word) begins_[count_++] = static_cast<uint8_t>(index);
            letters_[index] = is_upper(character) ? static_cast<char>(character - 'A' + 'a') : character;
            ends_[count_ - 1] = static_cast<uint8_t>(index + 1);
        }
    }

    size_t size() const { return count_; }

    // Empty if `index` is out of range.
    std::string_view operator[](size_t index) const {
        if (index >= count_) return {};
        return {letters_.data() + begins_[index], letters_.data() + ends_[index]};
    }

    std::string_view back() const { return (*this)[count_ - 1]; }

private:
    static constexpr size_t kMaxNameBytes = 64;

    std::array<char, kMaxNameBytes> letters_{};
    std::array<uint8_t, kMaxNameBytes> begins_{};
    std::array<uint8_t, kMaxNameBytes> ends_{};
    size_t count_ = 0;
};

// Whether "key" or "token" after this word is a credential.
bool is_credential_qualifier(std::string_view word) {
    return is_one_of(
        word,
        {"access",   "account", "admin",   "anthropic", "api",          "app",     "auth",     "aws",        "azure",
         "bearer",   "bot",     "client",  "comet",     "consumer",     "deploy",  "gcp",      "encryption", "gh",
         "github",   "gitlab",  "hf",      "hmac",      "huggingface",  "hub",     "jwt",      "kaggle",     "license",
         "master",   "mlflow",  "neptune", "oauth",     "openai",       "private", "refresh",  "sas",        "secret",
         "security", "service", "signing", "slack",     "subscription", "ssh",     "telegram", "wandb"});
}

// Whether "token" after this word is an entry of a vocabulary.
bool is_vocabulary_qualifier(std::string_view word) {
    return is_one_of(word, {"begin", "blank", "bos", "class",   "cls",     "end", "eos", "eot",    "first", "image",
                            "last",  "mask",  "max", "min",     "next",    "num", "oov", "pad",    "per",   "sep",
                            "start", "stop",  "sos", "padding", "special", "to",  "unk", "unknown"});
}

// Whether a name that ends in this word describes a credential without holding it.
bool is_metadata_word(std::string_view word) {
    return is_one_of(word, {"dir",  "directory", "dtype", "endpoint", "env",     "file",   "filename", "format",
                            "json", "name",      "names", "path",     "pattern", "prefix", "py",       "regex",
                            "sh",   "sock",      "type",  "uri",      "url",     "var",    "version",  "yaml"});
}

Sensitivity classify_word(std::string_view word, std::string_view previous) {
    if (word.size() < 2) return Sensitivity::kNone;
    for (const std::string_view suffix : {"password", "passwd", "passphrase", "secret"}) {
        if (word.ends_with(suffix)) return Sensitivity::kCertain;
    }
    for (const std::string_view noun : {"key", "token"}) {
        if (!word.ends_with(noun)) continue;
        const std::string_view qualifier = word == noun ? previous : word.substr(0, word.size() - noun.size());
        if (is_credential_qualifier(qualifier)) return Sensitivity::kCertain;
        return noun == "key" || is_vocabulary_qualifier(qualifier) ? Sensitivity::kPossible : Sensitivity::kLikely;
    }
    if (word == "pass") {
        const bool is_step = is_one_of(previous, {"backward", "first", "forward", "multi", "second", "single", "high",
                                                  "low", "band", "one", "two"});
        return is_step ? Sensitivity::kNone : Sensitivity::kLikely;
    }
    if (word == "keys" || word == "tokens")
        return is_credential_qualifier(previous) ? Sensitivity::kLikely : Sensitivity::kPossible;
    if (is_one_of(word, {"auth", "authorization", "bearer", "cookie", "cookies", "credential", "credentials", "creds",
                         "jwt", "passcode", "passwords", "pw", "pwd", "secrets"}))
        return Sensitivity::kLikely;
    return is_one_of(word, {"pat", "sas", "sig", "tok", "dsn"}) ? Sensitivity::kPossible : Sensitivity::kNone;
}

}  // namespace

Sensitivity classify_name(std::string_view name) {
    const NameWords words(name);
    const bool has_neutral_suffix = is_one_of(words.back(), {"bytes", "header", "str", "string", "value"});
    const size_t last_index = words.size() - (has_neutral_suffix ? 2 : 1);
    Sensitivity highest = Sensitivity::kNone;
    for (size_t index = 0; index < words.size(); ++index) {
        // The URL of a webhook is its credential.
        if (words[index] == "webhook") return Sensitivity::kLikely;
        const Sensitivity level = classify_word(words[index], words[index - 1]);
        // The last word says what the value is. An earlier one, as in API_KEY_PROD, counts one level less.
        const Sensitivity limit = level == Sensitivity::kCertain ? Sensitivity::kLikely : Sensitivity::kPossible;
        highest = std::max(highest, index == last_index ? level : std::min(level, limit));
    }
    if (highest == Sensitivity::kNone || !is_metadata_word(words.back())) return highest;
    // SECRET_JSON holds the credential itself.
    return words.back() == "json" && !name.ends_with(".json") ? highest : Sensitivity::kNone;
}

Sensitivity classify_function(std::string_view name) {
    const NameWords words(name);
    if (is_one_of(words.back(), {"login", "authenticate", "auth", "credential", "credentials"}))
        return Sensitivity::kCertain;
    if (is_one_of(words.back(), {"api", "client", "connect"})) return Sensitivity::kPossible;
    const Sensitivity level = classify_name(name);
    const bool is_setter = is_one_of(words[0], {"save", "set"});
    return level == Sensitivity::kCertain || is_setter ? level : std::min(level, Sensitivity::kPossible);
}

bool is_lookup_function(std::string_view name) {
    return is_one_of(NameWords(name)[0], {"get", "getattr", "getenv", "fetch", "load", "open", "pop", "read"});
}

bool is_digest_name(std::string_view name) {
    const NameWords words(name);
    for (size_t index = 0; index < words.size(); ++index) {
        if (is_one_of(words[index], {"checksum", "checksums", "commit", "digest", "hash", "hashes", "id", "md",
                                     "revision", "sha", "uuid"}))
            return true;
    }
    return false;
}

}  // namespace tfmemprof::redaction
