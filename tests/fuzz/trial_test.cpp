// Each check of the mutation runner can fail. A shell stands in for the program.

#include "common/trial.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "support/files.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

std::string fault_of(const std::string& script, const std::string& option = "", fuzz::Caps caps = {}) {
  const ScratchFolder folder;
  return fuzz::run_trial({"/bin/bash", "-c", script, option}, folder.path(), caps).fault.value_or("none");
}

/// Of a summary that balances until `from` in it becomes `to`.
std::string fault_of_summary(std::string_view from, std::string_view to) {
  std::string summary =
      R"({"instructions":6,"bytes":{"total":10,"decoded":4,"padding":3,"skipped":2,"unselected":1},)"
      R"("engines":{"fast":4,"reference":0},"cycles":{"total":9,"attributed":8,"unattributed":1},)"
      R"("symbols":{"named":3,"unnamed":2,"out_of_range":1}})";
  summary.replace(summary.find(from), from.size(), to);
  return fault_of(fmt::format("echo {} > summary.json", word(summary)), "--summary");
}

TEST_CASE("a trial may end only in the documented ways") {
  CHECK(fault_of("true") == "none");
  CHECK(fault_of("echo 'tracedec: a: the file is empty' >&2; exit 1", "--summary") == "none");
  CHECK(fault_of("exit 3", "--strict") == "none");
  CHECK(fault_of("exit 4", "verify") == "none");

  CHECK(fault_of("exit 1") == "a failure without a message");
  for (const int status : {2, 3, 4, 5})
    CHECK(fault_of(fmt::format("exit {}", status)) == fmt::format("exit status {}", status));
  CHECK(fault_of("ulimit -c 0; kill -SEGV $$") == "Segmentation fault");
  CHECK(fault_of("exec sleep 60", "", {.seconds = 1}) == "out of time");
  for (const char* message : {"ERROR: AddressSanitizer: heap-use-after-free",
                              "a.cpp:1:2: runtime error: shift", "tracedec: cannot go on: std::bad_alloc"})
    CHECK(fault_of(fmt::format("echo {} >&2; exit 1", word(message))) == message);
}

TEST_CASE("a trial's memory is capped") {
  CHECK(fault_of("test $(ulimit -v) = 2097152 || exit 9") == "none");
  CHECK(fault_of("[[ $ASAN_OPTIONS = *hard_rss_limit_mb=2048* ]] || exit 9", "", {.is_sanitized = true}) ==
        "none");
  const std::string hungry = "dd if=/dev/zero of=/dev/null bs=100M count=1 || exit 9";
  CHECK(fault_of(hungry) == "none");
  CHECK(fault_of(hungry, "", {.megabytes = 64}) == "exit status 9");
}

TEST_CASE("a trial's ledger must balance") {
  CHECK(fault_of_summary("", "") == "none");
  CHECK(fault_of("true", "--summary") == "no summary");
  CHECK(fault_of_summary("}}", "").starts_with("the summary cannot be read"));
  CHECK(fault_of_summary(R"("padding":3)", R"("padding":2)") == "bytes: 4 + 2 + 2 + 1 is not 10");
  CHECK(fault_of_summary(R"(3,"skipped":2)", R"(6,"skipped":18446744073709551615)").starts_with("bytes: "));
  CHECK(fault_of_summary(R"("reference":0)", R"("reference":1)") == "engines: 4 + 1 is not 4");
  CHECK(fault_of_summary(R"("attributed":8)", R"("attributed":7)") == "cycles: 7 + 1 is not 9");
  CHECK(fault_of_summary(R"("named":3)", R"("named":4)") == "symbols: 4 + 2 + 1 is not 6");
}

}  // namespace
}  // namespace tracedec::test
