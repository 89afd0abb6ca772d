// Judges a value by its characters.
#pragma once

#include <string_view>

#include "redaction/names.h"

namespace tfmemprof::redaction {

// Whether `value` is a credential, given the sensitivity of the name that it is bound to.
bool is_credential(std::string_view value, Sensitivity sensitivity);

// Whether `value` is a credential under any name: a generated key, or a word such as "password123".
bool is_standalone_credential(std::string_view value);

// Whether `value` is one word of 8 or more characters that is unlike an identifier, a number or a path.
bool is_opaque(std::string_view value);

// Whether `value` stands for a value that is substituted later: {token}, ${TOKEN}, $TOKEN or %s.
bool is_template_field(std::string_view value);

}  // namespace tfmemprof::redaction
