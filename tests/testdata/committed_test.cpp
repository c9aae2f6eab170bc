#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "oracles.h"
#include "support/files.h"
#include "support/text.h"
#include "support/truth.h"

namespace tracedec::test {

namespace {

RecordingFiles committed(std::string_view name) {
  return {.folder = testdata(name), .symfs = testdata(name)};
}

TEST_CASE("perf counts what the truth of the committed recordings says") {
  for (const std::string_view name : {"pt-demo", "pt-percpu", "etm-demo"}) {
    auto decoded = perf_instructions(committed(name));
    const nlohmann::json threads = truth_of(name).at("threads");
    REQUIRE(decoded.size() == threads.size());
    for (const auto& thread : threads) {
      CHECK(decoded[thread.at("tid").get<std::uint32_t>()].size() ==
            thread.at("instructions").get<std::size_t>());
    }
  }
}

TEST_CASE("OpenCSD counts what the truth of the committed Arm recording says") {
  CHECK(opencsd_instructions(committed("etm-demo"))[1001].size() ==
        truth_of("etm-demo").at("instructions").get<std::size_t>());
}

TEST_CASE("perf reports the losses of the committed lossy recording") {
  const std::string errors = perf_script(committed("pt-lossy"), "--itrace=e");
  const std::string truth = truth_of("pt-lossy").dump();
  REQUIRE(occurrences(truth, "aux-lost") > 0);
  REQUIRE(occurrences(truth, "overflow") > 0);
  CHECK(occurrences(errors, "Lost trace data") == occurrences(truth, "aux-lost"));
  CHECK(occurrences(errors, "Overflow") == occurrences(truth, "overflow"));
}

}  // namespace

}  // namespace tracedec::test
