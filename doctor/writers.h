#pragma once

#include <span>
#include <string>

#include "doctor/finding.h"

namespace tracedec::doctor {

/// Prose is wrapped; a command never is.
std::string as_text(std::span<const Diagnosis> diagnoses, bool color);

std::string as_json(std::span<const Diagnosis> diagnoses);

}  // namespace tracedec::doctor
