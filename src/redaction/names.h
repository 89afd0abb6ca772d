// Classifies the name of a variable, option, header or key by how likely its value is a credential.
#pragma once

#include <cstdint>
#include <string_view>

namespace tfmemprof::redaction {

// Ascending. is_credential() in values.h demands less of a value at each level.
enum class Sensitivity : uint8_t {
    kNone,      // batch_size, token_file
    kPossible,  // key, cache_key, pad_token, tokens
    kLikely,    // token, my_token, auth
    kCertain,   // password, api_key, HF_TOKEN
};

Sensitivity classify_name(std::string_view name);

// The sensitivity of a function's positional arguments: kCertain for login(), kPossible for connect().
Sensitivity classify_function(std::string_view name);

// Whether the function's first argument names a value, as in getenv("HF_TOKEN") and get_secret("wandb").
bool is_lookup_function(std::string_view name);

// Whether the name is expected to have a random-looking value that is public: file_hash, revision, run_id.
bool is_digest_name(std::string_view name);

}  // namespace tfmemprof::redaction
