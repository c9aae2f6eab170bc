#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

/// Decoders that share nothing with the generator, and so can judge it.
namespace tracedec::test {

using Addresses = std::vector<std::uint64_t>;

struct RecordingFiles {
  std::filesystem::path folder{};
  std::filesystem::path symfs = folder / "symfs";
  bool pipe = false;
};

/// The output of `perf script` with those options.
std::string perf_script(const RecordingFiles& recording, const std::string& options);

/// By thread.
std::map<std::uint32_t, Addresses> perf_instructions(const RecordingFiles& recording);

/// Throws if libipt meets any error.
std::uint64_t libipt_instruction_count(const RecordingFiles& recording);

/// By thread. Throws if OpenCSD meets any error.
std::map<std::uint32_t, Addresses> opencsd_instructions(const RecordingFiles& recording);

}  // namespace tracedec::test
