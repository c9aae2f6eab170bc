#include <map>
#include <memory>

#include <doctest/doctest.h>

#include "support/files.h"
#include "support/shell.h"
#include "tracedec/tracedec.h"

namespace tracedec::test {
namespace {

struct Handle {
  int open(std::string_view name) const {
    return tracedec_open(session, (testdata(name) / "perf.data").c_str());
  }
  bool complains_of(std::string_view part) const { return contains(tracedec_error(session), part); }

  tracedec_session* session = tracedec_new();
  std::unique_ptr<tracedec_session, decltype(&tracedec_free)> owner{session, tracedec_free};
};

struct Seen {
  static int take(const tracedec_batch* batch, void* context) {
    Seen& seen = *static_cast<Seen*>(context);
    std::size_t count = 0;
    const std::uint32_t* ids = tracedec_batch_blocks(batch, &count);
    for (std::size_t i = 0; i < count; ++i) {
      seen.by_tid[tracedec_batch_tid(batch)] += tracedec_batch_block(batch, ids[i]).instructions;
      if (seen.first.empty()) {
        seen.first = tracedec_batch_function(batch, ids[i]);
        seen.first.append(" in ").append(tracedec_batch_image(batch, ids[i]));
      }
    }
    const tracedec_gap* gaps = tracedec_batch_gaps(batch, &count);
    for (std::size_t i = 0; i < count; ++i) ++seen.gaps[gaps[i].cause];
    seen.pid = tracedec_batch_pid(batch);
    seen.cpu = tracedec_batch_cpu(batch);
    seen.time_ns = tracedec_batch_time(batch);
    return ++seen.batches == seen.batch_limit ? 1 : 0;
  }

  std::size_t batch_limit = 0;
  std::size_t batches = 0;
  std::map<std::int32_t, std::uint64_t> by_tid{};
  std::map<std::string, int> gaps{};
  std::string first{};
  std::int32_t pid = 0;
  std::int32_t cpu = 0;
  std::int64_t time_ns = 0;
};

std::string truth_of(std::string_view name, const std::string& query) {
  return shell_output("jq -j " + word(query) + ' ' + word(testdata(name) / "truth.json"));
}

TEST_CASE_FIXTURE(Handle, "C gets the flow with its names and owners, and the summary") {
  REQUIRE(open("pt-demo") == 0);
  CHECK(tracedec_summary(session) == nullptr);
  Seen seen;
  REQUIRE(tracedec_run(session, Seen::take, &seen) == 0);
  CHECK(seen.by_tid == decltype(seen.by_tid){{1001, 124'244}});
  CHECK(seen.first == "_start in /demo");
  CHECK(std::pair(seen.pid, seen.cpu) == std::pair(1001, -1));
  CHECK(seen.time_ns > 0);
  CHECK(contains(tracedec_summary(session), "124244"));

  Seen brief{.batch_limit = 2};
  REQUIRE(tracedec_run(session, Seen::take, &brief) == 0);
  CHECK(brief.batches == 2);
  CHECK(contains(tracedec_summary(session), R"("complete": false)"));
}

TEST_CASE_FIXTURE(Handle, "C gets each gap") {
  REQUIRE(open("pt-lossy") == 0);
  Seen seen;
  REQUIRE(tracedec_run(session, Seen::take, &seen) == 0);
  CHECK(seen.gaps.size() == 2);
  CHECK(std::to_string(seen.gaps["overflow"] + seen.gaps["aux-lost"]) ==
        truth_of("pt-lossy", ".threads[0].losses | length"));
}

TEST_CASE_FIXTURE(Handle, "settings are those of the command line, and one that is refused changes nothing") {
  CHECK(tracedec_set(session, "colour", "red") == -1);
  CHECK(complains_of("no setting is called colour; use one of: symfs"));
  CHECK(tracedec_set(session, "tid", "1001,x") == -1);
  CHECK(complains_of(R"(tid: expected N,N-N, not "1001,x")"));
  REQUIRE(tracedec_set(session, "tid", "1002") == 0);
  CHECK(std::string(tracedec_error(session)) == "");
  REQUIRE(open("pt-percpu") == 0);
  Seen seen;
  REQUIRE(tracedec_run(session, Seen::take, &seen) == 0);
  CHECK(seen.by_tid.size() == 1);
  CHECK(std::to_string(seen.by_tid[1002]) == truth_of("pt-percpu", ".threads[1].instructions"));
}

TEST_CASE_FIXTURE(Handle, "calls out of order, and failures, are errors that leave the session usable") {
  CHECK(tracedec_run(session, nullptr, nullptr) == -1);
  CHECK(complains_of("call tracedec_open first"));
  CHECK(open("absent") == -1);
  CHECK(complains_of("absent/perf.data"));
  CHECK(tracedec_add_code(session, "nothing", nullptr, 0, 0) == -1);
  CHECK(tracedec_open(nullptr, "perf.data") == -1);

  const std::string recording = read_file(testdata("pt-demo/perf.data"));
  const std::string program = read_file(testdata("pt-demo/demo"));
  REQUIRE(tracedec_add_code(session, "given", program.data(), program.size(), 0x400000) == 0);
  REQUIRE(tracedec_open_memory(session, recording.data(), recording.size()) == 0);
  CHECK(tracedec_set(session, "jobs", "1") == -1);
  CHECK(complains_of("open already"));

  std::string folded;
  const tracedec_sink append = [](const char* bytes, std::size_t size, void* text) {
    static_cast<std::string*>(text)->append(bytes, size);
    return 0;
  };
  CHECK(tracedec_write(session, "morse", append, &folded) == -1);
  REQUIRE(tracedec_write(session, "folded", append, &folded) == 0);
  CHECK(folded.starts_with("_start "));
  CHECK(contains(tracedec_summary(session), "124244"));
}

}  // namespace
}  // namespace tracedec::test
