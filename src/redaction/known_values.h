// The credentials that this process has seen under a name, so that they are also found where they have none.
#pragma once

#include <string_view>

#include "redaction/names.h"
#include "redaction/scanners.h"

namespace tfmemprof::redaction {

// For a value from the environment or the command line. Ignores a short word, which could also be part of a path.
void remember_value(std::string_view value);
// For a value from source or prose. A false match would spread to all other text, so the lower the `sensitivity` of its
// name, the less like an identifier the value must be.
void remember_if_opaque(std::string_view value, Sensitivity sensitivity);

void scan_known_values(std::string_view text, Matches& matches);

}  // namespace tfmemprof::redaction
