// Recordings of known flow, cut and damaged.

#include <algorithm>
#include <fstream>

#include <doctest/doctest.h>

#include "core/by_id.h"
#include "generator/generate.h"
#include "pipeline/session_state.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

using generator::Plan;
using Addresses = std::wstring;  // Of a static program; a string, for its quick search.

constexpr std::size_t sync_period = 512;

/// Each thread's flow, split at its gaps.
struct Legs final : Stage {
  bool consume(const Batch& batch) override {
    std::vector<Addresses>& legs = by_tid.try_emplace(batch.tid.value_or(0), 1).first->second;
    auto event = batch.events.begin();
    for (std::size_t i = 0; i <= batch.blocks.size(); ++i) {
      for (; event != batch.events.end() && event->position == i; ++event) {
        if (event->kind == EventKind::gap) legs.emplace_back();
      }
      if (i == batch.blocks.size()) break;
      Addresses& addresses = by_block[batch.blocks[i]];
      if (addresses.empty()) {
        std::uint64_t address = batch.address(batch.blocks[i]);
        for (const std::uint8_t length : batch.block(batch.blocks[i]).lengths)
          addresses += static_cast<wchar_t>(std::exchange(address, address + length));
      }
      legs.back() += addresses;
    }
    return true;
  }

  ById<Addresses> by_block;
  std::map<std::int32_t, std::vector<Addresses>> by_tid;
  Ledger ledger;
};

Legs decode(Session& session) {
  Legs legs;
  session.add_stage(legs);
  legs.ledger = session.run();
  const ByteCounts& bytes = legs.ledger.bytes;
  CHECK(bytes.decoded + bytes.padding + bytes.skipped + bytes.unselected == bytes.total);
  CHECK(std::max({bytes.decoded, bytes.padding, bytes.skipped, bytes.unselected}) <= bytes.total);
  return legs;
}

struct Specimen {
  Specimen(Plan plan, const std::vector<std::string>& programs) {
    for (const std::string& name : programs) plan.programs.push_back({generator::workload(name), "6"});
    plan.output = folder.path();
    plan.address_lists = plan.flat = true;
    plan.pt.psb_period = plan.etm.sync_period = sync_period;
    plan.chunk_size = 2048;
    plan.switch_period = 2000;
    for (const generator::ThreadTruth& thread : generate(plan).threads) {
      std::ifstream list(folder / generator::address_list_name(thread.tid));
      for (std::uint32_t address = 0; list >> std::hex >> address;)
        truth[static_cast<std::int32_t>(thread.tid)] += static_cast<wchar_t>(address);
      instructions += thread.instructions;
    }
    file = read_file(folder / "perf.data");
    auto whole = Session::open_memory(bytes_of(file));
    REQUIRE(whole);
    for (const TraceStream& stream : state_of(*whole).recording.streams) {
      for (const TraceRun& run : stream.runs) {
        for (std::uint64_t i = 0; i < run.size(); ++i) trace_offsets.push_back(run.input_offset(i));
      }
    }
    std::ranges::sort(trace_offsets);
  }

  Legs decode(std::string_view contents) const {
    auto session = Session::open_memory(bytes_of(contents), {.symfs = folder.path(), .threads = 1});
    REQUIRE(session);
    return test::decode(*session);
  }

  /// Each leg ran, in this order, and none but after a gap skips anything.
  void check_true(const Legs& legs) const {
    for (const auto& [tid, found] : legs.by_tid) {
      CAPTURE(tid);
      const std::wstring_view ran = truth.contains(tid) ? std::wstring_view(truth.at(tid)) : L"";
      std::size_t at = 0;
      for (const Addresses& leg : found) {
        const std::ptrdiff_t gaps_before = &leg - found.data();
        CAPTURE(gaps_before);
        at = ran.find(leg, at);
        const bool is_true = gaps_before == 0 ? at == 0 : at != Addresses::npos;
        CHECK(is_true);
        if (!is_true) break;
        at += leg.size();
      }
    }
  }

  /// Evenly from the first byte of trace to the last.
  std::uint64_t place(std::size_t index, std::size_t count) const {
    return trace_offsets.front() + (trace_offsets.back() - trace_offsets.front()) * index / count;
  }

  ScratchFolder folder;
  std::string file;
  std::map<std::int32_t, Addresses> truth;
  std::uint64_t instructions = 0;
  std::vector<std::uint64_t> trace_offsets;
};

Specimen per_thread() {
  Plan plan;
  std::string program = "demo";
  SUBCASE("Intel PT") {}
  SUBCASE("Intel PT in a pipe, with split packets") { plan.pipe = plan.split_packets = true; }
  SUBCASE("ETMv4") { program = "demo-arm64"; }
  SUBCASE("ETMv4 without frames") {
    program = "demo-arm64";
    plan.etm_storage.raw = true;
  }
  return {plan, {program}};
}

Specimen per_cpu() {
  Plan plan{.cpus = 3};
  std::vector<std::string> programs{"demo", "demo32", "demo"};
  SUBCASE("Intel PT") {}
  SUBCASE("Intel PT with switches of the whole CPU") { plan.cpu_wide_switches = true; }
  SUBCASE("ETMv4") { programs.assign(3, "demo-arm64"); }
  return {plan, programs};
}

TEST_CASE("a per-thread recording cut at 200 places gives a prefix of its flow, up to the cut") {
  const Specimen specimen = per_thread();
  std::uint64_t instructions = 0;
  for (std::size_t i = 0; i < 200; ++i) {
    const std::uint64_t cut = specimen.place(i, 200);
    CAPTURE(cut);
    const Legs legs = specimen.decode(specimen.file.substr(0, cut));
    specimen.check_true(legs);
    for (const auto& [tid, found] : legs.by_tid) CHECK(found.front().size() == legs.ledger.instructions);
    const std::uint64_t surviving =
        std::ranges::lower_bound(specimen.trace_offsets, cut) - specimen.trace_offsets.begin();
    CHECK(legs.ledger.bytes.decoded + 64 >= surviving);
    // A 200th of the trace is less than a sync interval, and each adds flow.
    CHECK(legs.ledger.instructions >= instructions);
    if (i % 8 == 7) CHECK(legs.ledger.instructions > std::exchange(instructions, legs.ledger.instructions));
    CHECK(legs.ledger.gap_counts.size() <= 1);
  }
  CHECK(instructions > specimen.instructions * 97 / 100);
}

TEST_CASE("a per-cpu recording cut at 200 places gives only true stretches, with a gap at each hole") {
  const Specimen specimen = per_cpu();
  std::uint64_t instructions = 0;
  for (std::size_t i = 1; i <= 200; ++i) {
    const std::uint64_t cut = specimen.place(i, 200);
    CAPTURE(cut);
    const Legs legs = specimen.decode(specimen.file.substr(0, cut));
    specimen.check_true(legs);
    CHECK(legs.ledger.gap_counts.contains(GapCause::file_truncated));
    instructions += legs.ledger.instructions;
  }
  // The cuts leave half of the file on average.
  CHECK(instructions / 200 > specimen.instructions * 40 / 100);
}

void check_zeroed_sectors(const Specimen& specimen, std::uint64_t least_percent) {
  constexpr std::size_t sector = 512;
  // The first holds mappings, which nothing can replace.
  for (std::size_t i = 0; i < 100; ++i) {
    const std::uint64_t start = specimen.place(i + 25, 130) / 8 * 8;
    CAPTURE(start);
    const Legs legs = specimen.decode(std::string(specimen.file).replace(start, sector, sector, '\0'));
    specimen.check_true(legs);
    CHECK_FALSE(legs.ledger.gaps.empty());
    CHECK(legs.ledger.instructions > specimen.instructions * least_percent / 100);
  }
}

TEST_CASE("a zeroed sector costs a per-thread recording little more than its trace, and invents nothing") {
  check_zeroed_sectors(per_thread(), 75);
}

TEST_CASE("a zeroed sector gives no thread another's flow") { check_zeroed_sectors(per_cpu(), 70); }

TEST_CASE("nor does it in snapshots") {
  Specimen specimen({.cpus = 3}, {"demo", "demo", "demo"});
  const std::string aux_header("\x0b\0\0\0\0\0\x40\0", 8);
  constexpr std::size_t flags_field = 24;
  std::vector<std::size_t> records;
  for (auto at = specimen.file.find(aux_header); at != std::string::npos;
       at = specimen.file.find(aux_header, at + 1)) {
    specimen.file[records.emplace_back(at) + flags_field] |= generator::aux_flag::overwrite;
  }
  REQUIRE(records.size() > 100);
  for (std::size_t i = 50; i < 100; i += 2) {
    CAPTURE(records[i]);
    const Legs legs = specimen.decode(std::string(specimen.file).replace(records[i], 256, 256, '\0'));
    specimen.check_true(legs);
    CHECK(legs.ledger.instructions > specimen.instructions / 4);
  }
}

TEST_CASE("the zeros with which Broadwell's buffers end are padding") {
  constexpr std::array<std::uint8_t, 2> loop{0x74, 0xfe};
  const generator::Bytes trace =
      generator::PtPackets().psb().mode_exec(64).fup(0x1000).psbend().tnt("tt").pad(512).tnt("ttt").take();
  for (const auto& [model, instructions] : {std::pair(0x3dU, 5U), std::pair(0x55U, 2U)}) {
    auto session =
        Session::open_memory(trace, {.images = {{.path = "loop", .bytes = loop, .address = 0x1000}},
                                     .registers = {{"family", 6}, {"model", model}}});
    REQUIRE(session);
    CHECK(session->run().instructions == instructions);
  }
}

TEST_CASE("a file that shrinks during the run gives a prefix and one gap") {
  const Specimen specimen = per_thread();
  auto session = Session::open(specimen.folder / "perf.data", {.symfs = specimen.folder.path()});
  REQUIRE(session);
  std::filesystem::resize_file(specimen.folder / "perf.data", specimen.place(1, 2));
  const Legs legs = decode(*session);
  specimen.check_true(legs);
  CHECK(legs.ledger.instructions > specimen.instructions / 3);
  CHECK(legs.ledger.gap_counts == std::map<GapCause, std::uint64_t>{{GapCause::file_truncated, 1}});
}

TEST_CASE("a wrong binary is named by its mismatches when the build ids are lost") {
  const bool is_arm = [] {
    bool arm = false;
    SUBCASE("Intel PT") {}
    SUBCASE("ETMv4") { arm = true; }
    return arm;
  }();
  const std::string name = is_arm ? "demo-arm64" : "demo";
  const Specimen specimen({}, {name});
  const std::string unfinished = specimen.file.substr(0, specimen.trace_offsets.back());
  const auto blames = [&] {
    return std::ranges::count_if(
        specimen.decode(unfinished).ledger.warnings, [&](const std::string& warning) {
          return warning.starts_with('/' + name) && contains(warning, "does not fit the trace");
        });
  };
  CHECK(blames() == 0);
  // As after an edit: from some function on, all code has moved.
  std::string rebuilt = read_file(specimen.folder / name);
  const std::size_t start_in_file = specimen.truth.begin()->second.front() & 0xffff;
  rebuilt.erase(is_arm ? 0x400 : start_in_file + 0x100, 16).append(16, '\0');
  specimen.folder.write(name, rebuilt);
  CHECK(blames() == 1);
}

}  // namespace
}  // namespace tracedec::test
