#include <tuple>

#include <doctest/doctest.h>
#include <sys/mman.h>

#include "perf_file.h"

namespace tracedec::test {
namespace {

using Kind = TaskRecord::Kind;

Fields mmap2(std::string_view path, int protection, std::string_view identity = "") {
  std::string field(identity);
  field.resize(24);
  return Fields()
      .u32(10)
      .u32(11)
      .words({0x7000, 0x3000, 0x2000})
      .raw(field)
      .u32(protection)
      .u32(0)
      .text(path);
}

std::string build_id(std::string_view path, std::string id, std::uint16_t misc, char size = 0) {
  id.resize(20);
  return record(header_build_id, Fields().u32(-1).raw(id).u32(size).text(path), misc);
}

Fields fork_of(std::int32_t pid, std::int32_t tid) {
  return Fields().u32(pid).u32(10).u32(tid).u32(11).u64(9);
}

TEST_CASE("only the host's executable mappings are kept") {
  PerfFile file;
  file.mmap("/bin/a");
  file.mmap("/data", {}, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA);
  file.mmap("/guest", {}, PERF_RECORD_MISC_GUEST_USER);
  file.mmap("[guest.kernel.kallsyms]", {}, PERF_RECORD_MISC_GUEST_KERNEL);
  file.add_with_id(PERF_RECORD_MMAP2, mmap2("/readable", PROT_READ), {}, PERF_RECORD_MISC_USER);
  file.add_with_id(PERF_RECORD_MMAP2, mmap2("/lib/b.so", PROT_READ | PROT_EXEC, "device and inode"),
                   {.time = 600}, PERF_RECORD_MISC_USER);
  file.add_with_id(PERF_RECORD_MMAP2, mmap2("/lib/modules/m.ko", 0), {}, PERF_RECORD_MISC_KERNEL);

  const auto mappings = read(file).sideband.mappings;
  const auto fields = [&](std::size_t index) {
    const MappingRecord& each = mappings.at(index);
    return std::tuple(each.path, each.moment, each.pid, each.start, each.size, each.file_offset, each.kernel);
  };
  CHECK(mappings.size() == 3);
  CHECK(fields(0) == std::tuple("/bin/a", 500U, 10, 0x400000U, 0x2000U, 0x1000U, false));
  CHECK(fields(1) == std::tuple("/lib/b.so", 600U, 10, 0x7000U, 0x3000U, 0x2000U, false));
  CHECK(fields(2) == std::tuple("/lib/modules/m.ko", 500U, unknown_id, 0x7000U, 0x3000U, 0x2000U, true));
  CHECK(mappings.at(1).build_id.empty());
}

TEST_CASE("build ids reach the mappings from the feature section, pipe records and MMAP2") {
  constexpr std::uint16_t sized = PERF_RECORD_MISC_USER | 1 << 15;
  const std::string listed = build_id("/sized", "\x01\xab", sized, 2) +
                             build_id("/old", "\xcd", PERF_RECORD_MISC_USER, 2) +
                             build_id("/boot/vmlinux-6.1", "\xee", PERF_RECORD_MISC_KERNEL | 1 << 15, 1) +
                             build_id("/sized", "\x99", PERF_RECORD_MISC_GUEST_USER) +
                             build_id("/twice", "\x01", sized, 1) + build_id("/twice", "\x02", sized, 1);
  for (const auto mode : {PerfFile::Mode::file, PerfFile::Mode::pipe}) {
    PerfFile file({event(with_time)}, mode);
    for (const char* path : {"/sized", "/old", "/twice", "/unlisted"}) file.mmap(path);
    file.mmap("[kernel.kallsyms]_text", {}, PERF_RECORD_MISC_KERNEL);
    file.add_with_id(PERF_RECORD_MMAP2,
                     mmap2("/sized", PROT_EXEC, Fields().u32(3).raw("\x0a\x0b\x0c\x0d").bytes), {},
                     PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID);
    if (mode == PerfFile::Mode::file) {
      file.feature(2, {listed});
    } else {
      file.add(listed);
    }

    const Recording recording = read(file);
    std::vector<std::string> ids;
    ids.reserve(recording.sideband.mappings.size());
    for (const MappingRecord& mapping : recording.sideband.mappings) ids.push_back(mapping.build_id);
    CHECK(ids == std::vector<std::string>{"01ab", "cd" + std::string(38, '0'), "", "", "ee", "0a0b0c"});
  }
}

TEST_CASE("COMM renames or execs, and FORK names the parent") {
  PerfFile file;
  file.comm("old", {.time = 1});
  file.comm("new", {.time = 2}, PERF_RECORD_MISC_COMM_EXEC);
  file.add_with_id(PERF_RECORD_FORK, fork_of(20, 21), {.time = 3});
  const auto tasks = read(file).sideband.tasks;
  const auto fields = [&](std::size_t index) {
    const TaskRecord& each = tasks.at(index);
    return std::tuple(each.kind, each.moment, each.pid, each.tid, each.parent_pid, each.parent_tid,
                      each.comm);
  };
  CHECK(fields(0) == std::tuple(Kind::rename, 1U, 10, 11, unknown_id, unknown_id, "old"));
  CHECK(fields(1) == std::tuple(Kind::exec, 2U, 10, 11, unknown_id, unknown_id, "new"));
  CHECK(fields(2) == std::tuple(Kind::fork, 3U, 20, 21, 10, 11, ""));
}

TEST_CASE("a process that was already running does not inherit its parent's mappings") {
  PerfFile file;
  SUBCASE("flagged") { file.add_with_id(PERF_RECORD_FORK, fork_of(20, 20), {}, PERF_RECORD_MISC_FORK_EXEC); }
  SUBCASE("at time 0") { file.add_with_id(PERF_RECORD_FORK, fork_of(20, 20), {.time = 0}); }
  const TaskRecord task = read(file).sideband.tasks.at(0);
  CHECK(task.parent_pid == 20);
  CHECK(task.moment == 0);
}

TEST_CASE("side-band is timed only if it has times and the trace can be related to them") {
  const auto timed = [](const Event& pt, const PtInfo& info) {
    PerfFile file({pt});
    file.pt_info(info);
    const std::uint64_t offset = file.comm("a");
    file.trace(0, "abcdefgh");
    const Sideband sideband = read(file).sideband;
    CHECK(sideband.tasks.at(0).moment == (sideband.timed ? 500 : offset));
    return sideband.timed;
  };
  CHECK(timed(pt_event(with_time), {}));
  CHECK_FALSE(timed(pt_event(without_time), {}));
  CHECK_FALSE(timed(pt_event(with_time, 0), {}));
  CHECK_FALSE(timed(pt_event(with_time), {.has_time_zero = false}));
}

TEST_CASE("without trace, only the event that tracks tasks needs times") {
  for (const std::size_t tracking : {0, 1}) {
    std::vector events{event(without_time, {1}), event(with_time, {2})};
    events[tracking].attr.mmap = 1;
    CHECK(read(PerfFile(events)).sideband.timed == (tracking == 1));
  }
}

TEST_CASE("untimed moments are 0 before FINISHED_INIT, then offsets of the record or its compressed record") {
  PerfFile inner({event(without_time)});
  inner.mmap("/packed");
  PerfFile file({event(without_time)});
  file.mmap("/before", {.id = 0});
  file.add(record(finished_init));
  const std::uint64_t plain = file.mmap("/plain");
  const std::uint64_t packed = file.compress(inner.records(), compressed).at(0);
  const auto mappings = read(file).sideband.mappings;
  CHECK(mappings.at(0).moment == 0);
  CHECK(mappings.at(1).moment == plain);
  CHECK(mappings.at(2).moment == packed);
}

TEST_CASE("a path is not mistaken for the sample_id that a record lacks") {
  PerfFile file;
  file.add(record(PERF_RECORD_MMAP, Fields().words({10, 0x1000, 0x1000, 0}).text(std::string(60, 'p'))));
  CHECK(read(file).sideband.mappings.at(0).moment == 0);
}

TEST_CASE("switches say which thread a CPU runs from then on") {
  PerfFile file;
  const Fields other = Fields().u32(20).u32(21);
  file.add_with_id(PERF_RECORD_SWITCH, {}, {.time = 1, .cpu = 2});
  file.add_with_id(PERF_RECORD_SWITCH, {}, {.time = 2, .cpu = 2}, PERF_RECORD_MISC_SWITCH_OUT);
  file.add_with_id(PERF_RECORD_SWITCH_CPU_WIDE, other, {.time = 3});
  file.add_with_id(PERF_RECORD_SWITCH_CPU_WIDE, other, {.time = 4}, PERF_RECORD_MISC_SWITCH_OUT);
  file.add_with_id(PERF_RECORD_ITRACE_START, other, {.time = 5, .cpu = 1});

  using Switches = std::vector<std::tuple<std::uint64_t, int, int, int>>;
  const Recording recording = read(file);
  Switches switches;
  for (const auto& [time, cpu, pid, tid] : recording.sideband.switches) {
    switches.emplace_back(time, cpu, pid, tid);
  }
  CHECK(switches == Switches{{1, 2, 10, 11}, {2, 2, -1, -1}, {3, 0, 10, 11}, {4, 0, 20, 21}, {5, 1, 20, 21}});
}

TEST_CASE("per-cpu trace whose switches are only tracepoint samples warns") {
  PerfFile file({pt_event(with_time), event(with_time, {3})});
  file.pt_info();
  file.add(record(event_update, Fields().words({2, 3}).text("sched:sched_switch")));
  file.trace(0, "abcdefgh", {.cpu = 0});
  CHECK(warns(read(file), "sched_switch"));
  file.add_with_id(PERF_RECORD_SWITCH, {}, {});
  CHECK(read(file).warnings.empty());
}

TEST_CASE("dropped records are added up in one warning") {
  PerfFile file;
  file.add_with_id(PERF_RECORD_LOST, Fields().words({1, 30}), {});
  file.add_with_id(PERF_RECORD_LOST, Fields().words({1, 12}), {});
  const Recording recording = read(file);
  CHECK(recording.warnings.size() == 1);
  CHECK(warns(recording, "dropped 42 records"));
}

}  // namespace
}  // namespace tracedec::test
