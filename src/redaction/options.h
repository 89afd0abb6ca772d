// Tracks the words of a command, to tell which of them is the value of a credential option.
#pragma once

#include <string_view>

#include "redaction/characters.h"
#include "redaction/names.h"

namespace tfmemprof::redaction {

class OptionTracker {
public:
    // Call with each word in order. Returns the sensitivity of the word after it.
    Sensitivity classify_next_word(std::string_view word) {
        if (!std::ranges::all_of(word, is_name_character)) return Sensitivity::kNone;
        if (is_one_of(word, {"login", "sshpass", "mysql", "mysqldump", "redis-cli"})) {
            has_password_flag_ = true;
            return word == "login" ? Sensitivity::kPossible : Sensitivity::kNone;
        }
        if (word.starts_with("--no-")) return Sensitivity::kNone;
        // A positional pair, as in `aws configure set aws_secret_access_key VALUE`.
        if (!word.starts_with('-'))
            return classify_name(word) >= Sensitivity::kLikely && word != "pass" ? Sensitivity::kPossible
                                                                                 : Sensitivity::kNone;
        return has_password_flag_ && is_one_of(word, {"-p", "-a"}) ? Sensitivity::kCertain : classify_name(word);
    }

    // The password within `word`, as in `curl -u user:password` and `mysql -ppassword`. Empty if it has none.
    std::string_view find_embedded_password(std::string_view previous_word, std::string_view word) const {
        if (has_password_flag_ && word.starts_with("-p")) return word.substr(2);
        const bool is_user = is_one_of(previous_word, {"-u", "--user", "--proxy-user"}) || word.starts_with("--user=");
        const size_t colon = is_user ? word.find(':') : kNotFound;
        return colon == kNotFound ? std::string_view() : word.substr(colon + 1);
    }

private:
    bool has_password_flag_ = false;
};

}  // namespace tfmemprof::redaction
