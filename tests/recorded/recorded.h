#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "generator/generate.h"
#include "support/program.h"

namespace tracedec::test {

/// Runs tracedec, and parses each line of its output.
std::vector<nlohmann::json> objects_from(const std::string& arguments);

/// A program that is compiled, run and recorded for one test.
class Recorded {
 public:
  /// `compile` is a compiler's command line, with its sources.
  explicit Recorded(const std::string& compile);
  /// `compile` lacks the source, which is written to `source_file`.
  Recorded(std::string_view compile, std::string_view text, std::string_view file_name = "program.c");

  /// The plan's programs and output are filled in. Returns the arguments that open the recording.
  std::string record(generator::Plan plan, const std::vector<std::string>& arguments = {});

  static constexpr const char* image = "/opt/workloads/program";  ///< Its path in the recording.

  ScratchFolder folder;
  std::string binary = folder / "program";
  std::string source_file;
  generator::Truth truth;

 private:
  void build(std::string_view compile) const;
};

struct SourceFrame {
  std::string function;
  std::string file;
  int line = 0;
};

/// What llvm-symbolizer says of each link-time address: its frames, innermost first.
std::vector<std::vector<SourceFrame>> symbolized(const std::string& binary,
                                                 const std::vector<std::uint64_t>& addresses);

}  // namespace tracedec::test
