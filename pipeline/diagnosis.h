#pragma once

#include <string>

#include "doctor/finding.h"
#include "tracedec/options.h"
#include "tracedec/result.h"

namespace tracedec {

/// Opens and decodes a recording, and applies the doctor's rules to what that shows. One that is empty or
/// broken gets a diagnosis; one that is absent, or no recording at all, is an error.
Result<doctor::Diagnosis> diagnose(const std::string& path, Options options);

}  // namespace tracedec
