#pragma once

#include <span>
#include <string>

#include "doctor/finding.h"
#include "pipeline/writers.h"
#include "tracedec/options.h"
#include "tracedec/result.h"

namespace tracedec {

/// Opens and decodes a recording, and applies the doctor's rules to what that shows. One that is empty or
/// broken gets a diagnosis; one that is absent, or no recording at all, is an error.
Result<doctor::Diagnosis> diagnose_recording(const std::string& path, Options options);

/// Of what a tool printed, in a file or on standard input ("-").
Result<doctor::Diagnosis> diagnose_log(const std::string& path);

/// Of the machine whose /proc and /sys are below `root`.
Result<doctor::Diagnosis> diagnose_machine(const std::string& root);

std::string written(std::span<const doctor::Diagnosis> diagnoses, const writers::Style& style);

}  // namespace tracedec
