// Judges a bare series of samples, which can show growth but no line.
#pragma once

#include "diagnosis/finding.h"

namespace tfmemprof {

constexpr size_t kFewestSamples = 10;

// `samples` are in bytes. A step is a sample.
std::optional<Finding> find_series_leak(Series samples);
// The signed trend of the floor, in bytes.
double growth_per_sample(Series samples);

}  // namespace tfmemprof
