#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tracedec::fuzz {

struct Caps {
  unsigned megabytes = 2048;
  unsigned seconds = 10;
  bool is_sanitized = false;  ///< ASan reserves terabytes of addresses, so it has to watch its own memory.
};

struct Outcome {
  int status = 0;
  bool had_ledger = false;
  double cpu_seconds = 0;
  long peak_kilobytes = 0;
  std::optional<std::string> fault{};
};

/// Runs a command line in a folder, and judges how it ends. Its messages go to the file `messages` there, and
/// with `--summary` its ledger must go to `summary.json`.
Outcome run_trial(const std::vector<std::string>& words, const std::filesystem::path& folder,
                  const Caps& caps);

}  // namespace tracedec::fuzz
