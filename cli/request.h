#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/analysis.h"
#include "tracedec/options.h"

namespace tracedec::cli {

enum class Exit : std::uint8_t { done = 0, failed = 1, usage = 2, gaps = 3, engines_differ = 4 };

/// What the user asked for.
struct Request {
  Exit (*command)(const Request&) = nullptr;
  analysis::Run analysis = nullptr;
  std::string input = "perf.data";
  std::vector<std::string> inputs{};  ///< Of a command that takes several.
  std::vector<std::string> plugins{};
  Options options{};
  std::string log{};
  std::string root = "/";  ///< Of the machine's /proc and /sys.

  analysis::Query query{};
  std::string format = "text";
  std::vector<std::string> fields{};
  std::string output = "-";
  std::string color = "auto";
  bool is_binary = false;
  bool no_pager = false;
  bool full_names = false;

  std::string summary{};
  bool quiet = false;
  bool strict = false;
};

/// The commands that decode differ only in their analysis.
Exit analyse(const Request& request);
Exit examine(const Request& request);
Exit info(const Request& request);
Exit merge(const Request& request);
Exit packets(const Request& request);

}  // namespace tracedec::cli
