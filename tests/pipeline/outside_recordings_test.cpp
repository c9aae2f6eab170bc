#include <map>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "pipeline/analysis.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

using nlohmann::json;

Session open(const std::string& name, Options options = {}) {
  auto session = Session::open(outside_recording(name), std::move(options));
  if (!session) FAIL(session.error().message);
  return std::move(*session);
}

Sink appending_to(std::string& text) {
  return [&text](std::string_view more) {
    text += more;
    return true;
  };
}

std::string listing(Session& session, std::string_view view, const writers::Style& style, Ledger& ledger) {
  std::string text;
  ledger = *analysis::list_flow({session, {.view = std::string(view)}, style, appending_to(text)});
  return text;
}

/// Compares a thread's addresses, from one gap to the next, with the hashes in truth.json.
void check_thread(const std::string& listing_file, const json& thread) {
  const ScratchFolder legs;
  const int tid = thread.at("pid");
  shell_output(fmt::format(
      R"(cd {} && awk -v tid={} 'BEGIN {{ leg = 0 }} /^#/ {{ leg += $0 ~ "tid " tid ","; next }} $1 == tid {{ print $2 > leg }}' {})",
      word(legs.path()), tid, word(listing_file)));

  const json& losses = thread.at("losses");
  const json segments = losses.empty() ? json::array({thread}) : thread.at("recoverable").at("segments");
  for (std::size_t i = 0; i < segments.size(); ++i) {
    INFO(fmt::format("tid {}, segment {}", tid, i));
    const std::string leg = word(legs / std::to_string(i));
    const std::uint64_t certain = segments[i].at("instructions");
    const std::uint64_t deducible = i < losses.size() ? losses[i].at("deducible").get<std::uint64_t>() : 0;
    CHECK(shell_output(fmt::format("head -n {} {} | sha256sum", certain, leg)).substr(0, 64) ==
          segments[i].at("sha256").get<std::string>());
    CHECK(std::stoull(shell_output("wc -l <" + leg)) <= certain + deducible);
  }
}

TEST_CASE("another simulator's recordings decode to its truth" * doctest::skip(no_outside_recordings())) {
  for (const std::string name : {"pt-mixed", "pt-bubble-static", "pt-gzip", "pt-noretcomp", "pt-cyc",
                                 "pt-lose", "pt-overflow", "pt-split-packets", "pt-percpu", "pt-percpu-lose",
                                 "etm-mixed", "etm-bubble-static", "etm-cyc", "etm-lose", "etm-percpu"}) {
    const json truth = json::parse(read_file(outside_recording("simulated/" + name + "/truth.json")));
    for (const Engine engine : {Engine::automatic, Engine::reference}) {
      INFO(name, ", reference engine: ", engine == Engine::reference);
      Session session = open("simulated/" + name + "/perf.data",
                             {.symfs = outside_recording("simulated/symfs"), .engine = engine});
      Ledger ledger;
      const ScratchFolder scratch;
      const std::string file =
          scratch.write("listing", listing(session, "insns", {.fields = {"tid", "ip"}}, ledger));
      std::size_t losses = 0;
      for (const json& thread : truth.at("threads")) {
        check_thread(file, thread);
        losses += thread.at("losses").size();
      }
      CHECK(ledger.gaps.size() == losses);
      CHECK(ledger.aux_records == truth.at("aux_records").get<std::uint64_t>());
      if (name == "pt-lose") CHECK(ledger.aux_lost == 8);
    }
  }
}

TEST_CASE("Arm's snapshots have as many instructions as a recent OpenCSD lists" *
          doctest::skip(no_outside_recordings())) {
  const std::map<std::string, std::uint64_t> expected{{"snapshots/bugfix-exact-match", 7'581'461},
                                                      {"snapshots/juno-uname-002", 31'566},
                                                      {"snapshots/armv8_1m_branches", 209},
                                                      {"ete/001-ack_test", 90'654},
                                                      {"ete/src_addr", 12'625},
                                                      {"ete/maxspec78_commopt0", 6'759},
                                                      {"ete/ete_spec_2", 262},
                                                      {"ete/q_elem", 2'277},
                                                      {"ete/pauth_lr", 1'329},
                                                      {"ete/texit-poe2", 51'379}};
  for (const auto& entry : expected) {
    INFO(entry.first);
    CHECK(open("coresight/" + entry.first).run().instructions == entry.second);
  }
}

TEST_CASE("real recordings hold the packets that perf and libipt count" *
          doctest::skip(no_outside_recordings())) {
  const std::map<std::string, std::map<std::string, std::size_t>> expected{
      {"percpu-kernel.data", {{"PSB", 10}, {"TNT", 69'516}, {"TIP", 12'039}, {"FUP", 149}, {"MTC", 2'802}}},
      {"percpu-kernel-pipe.data", {{"TNT", 69'470}, {"TIP", 11'878}}},
      {"raw-no-image.pt", {{"PSB", 2}, {"TNT", 4'285}, {"TIP", 1'377}}}};
  for (const auto& [file, kinds] : expected) {
    Session session = open("intel-pt/" + file);
    std::string packets;
    writers::write_packets(session, {.json = true}, appending_to(packets));
    for (const auto& [kind, number] : kinds) {
      INFO(file, ": ", kind);
      CHECK(occurrences(packets, R"("kind":")" + kind + '"') == number);
    }
  }
}

TEST_CASE("PTWRITE payloads come out of trace inside samples" * doctest::skip(no_outside_recordings())) {
  Session session = open("intel-pt/aux-sample-ptwrite.data");
  Ledger ledger;
  const std::string lines = listing(session, "ranges", {.json = true}, ledger);
  CHECK(ledger.samples == 252);
  CHECK(occurrences(lines, R"("type":"ptwrite")") == 85'859);
  CHECK(json::parse(lines.substr(0, lines.find('\n'))).at("payload") == "0x7ffdf61dcfc8");
}

TEST_CASE("a gap among atoms has the same offset for any number of threads" *
          doctest::skip(no_outside_recordings())) {
  const auto listed = [](unsigned threads) {
    Session session = open("coresight/snapshots/juno_r1_1", {.threads = threads});
    Ledger ledger;
    return listing(session, "ranges", {}, ledger);
  };
  CHECK(listed(1) == listed(2));
}

}  // namespace
}  // namespace tracedec::test
