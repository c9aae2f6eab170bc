#include "oracles.h"

#include <sstream>

#include <fmt/core.h>

#include "support/shell.h"

namespace tracedec::test {

namespace {

std::map<std::uint32_t, Addresses> by_thread(const std::string& tids_and_addresses) {
  std::istringstream lines(tids_and_addresses);
  std::map<std::uint32_t, Addresses> threads;
  std::uint32_t tid = 0;
  std::uint64_t ip = 0;
  while (lines >> std::dec >> tid >> std::hex >> ip) threads[tid].push_back(ip);
  return threads;
}

}  // namespace

std::string perf_script(const RecordingFiles& recording, const std::string& options) {
  // perf 6.1 loses its place in a pipe-mode recording unless it really comes through a pipe.
  const std::string input = recording.folder / "perf.data";
  const std::string start = recording.pipe ? fmt::format("cat '{}' | perf script -i -", input)
                                           : fmt::format("perf script -i '{}'", input);
  return shell_output(fmt::format("{} --symfs '{}' {}", start, recording.symfs.string(), options));
}

std::map<std::uint32_t, Addresses> perf_instructions(const RecordingFiles& recording) {
  return by_thread(perf_script(recording, "--itrace=i1i -F tid,ip"));
}

std::map<std::uint32_t, Addresses> opencsd_instructions(const RecordingFiles& recording) {
  return by_thread(shell_output(fmt::format("'{}' '{}/perf.data' '{}' --list", OPENCSD_COUNT,
                                            recording.folder.string(), recording.symfs.string())));
}

std::uint64_t libipt_instruction_count(const RecordingFiles& recording) {
  return std::stoull(shell_output(fmt::format("'{}' '{}/perf.data' '{}'", LIBIPT_COUNT,
                                              recording.folder.string(), recording.symfs.string())));
}

}  // namespace tracedec::test
