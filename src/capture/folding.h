// Keeps a capture within a size, by replacing its older events with what they came to.
#pragma once

#include "capture/writer.h"

namespace tfmemprof {

// Writes a new capture beside the old one: the folded part, then the closed segments that stay.
// It takes as long as a replay, and needs no lock. Throws CaptureError or std::system_error.
File fold(const Writer::Fold& plan);

}  // namespace tfmemprof
