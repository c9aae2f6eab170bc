// What the writers of timelines do with input that small recordings do not give.

#include <charconv>

#include <doctest/doctest.h>
#include <protozero/pbf_reader.hpp>

#include "formats/timelines/perfetto.h"
#include "formats/timelines/speedscope.h"

namespace tracedec {
namespace {

struct Written {
  void frame(TimelineWriter& writer, std::uint32_t thread, std::optional<Exit> exit,
             std::optional<std::uint64_t> time_ns, std::uint32_t depth = 1) const {
    writer.write(Batch{.thread = thread}, FrameEvent{.scope = &scope,
                                                     .depth = depth,
                                                     .exit = exit,
                                                     .time_ns = time_ns,
                                                     .totals = {.traced_ns = time_ns.value_or(0)}});
  }

  /// Of the packets that have one.
  std::vector<std::uint64_t> timestamps() const {
    std::vector<std::uint64_t> found;
    for (protozero::pbf_reader trace(bytes); trace.next();) {
      for (protozero::pbf_reader packet = trace.get_message(); packet.next(8);)
        found.push_back(packet.get_uint64());
    }
    return found;
  }

  Function function;
  Scope scope{.function = &function, .name = "f"};
  std::string bytes;
  Output output{[this](std::string_view more) { return !bytes.append(more).empty(); }};
};

TEST_CASE("in Perfetto's trace, what comes before a thread's first time is put at that time") {
  Written written;
  const auto writer = perfetto::make_writer({.has_time = true}, written.output);
  written.frame(*writer, 0, {}, {});
  written.frame(*writer, 0, {}, 500, 2);
  written.frame(*writer, 0, Exit::ret, 600, 2);
  written.frame(*writer, 1, {}, {});
  written.frame(*writer, 1, Exit::end, {});
  written.frame(*writer, 0, Exit::end, 700);
  CHECK(!writer->finish());
  CHECK(written.timestamps() == std::vector<std::uint64_t>{500, 500, 600, 700, 700, 700});
}

/// Three threads take turns.
std::optional<Error> write_long_profiles(Written& written, std::uint64_t calls) {
  const auto writer = speedscope::make_writer({.weight = Weight::time}, written.output);
  for (std::uint32_t i = 0; i < 3 * calls; ++i) {
    written.frame(*writer, i % 3, {}, 2 * i);
    written.frame(*writer, i % 3, Exit::ret, 2 * i + 1);
  }
  return writer->finish();
}

TEST_CASE("speedscope's profiles come out whole and in order after waiting in a spool") {
  constexpr std::uint64_t calls = 35'000;
  Written written;
  CHECK(!write_long_profiles(written, calls));
  std::vector<std::uint64_t> positions;
  const std::string_view text = written.bytes;
  constexpr std::string_view key = R"("at":)";
  for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1))
    std::from_chars(&text[at + key.size()], &text.back(), positions.emplace_back());
  std::vector<std::uint64_t> expected;
  for (std::uint64_t thread = 0; thread < 3; ++thread) {
    for (std::uint64_t i = thread; i < 3 * calls; i += 3) expected.insert(expected.end(), {2 * i, 2 * i + 1});
  }
  CHECK(positions == expected);
}

}  // namespace
}  // namespace tracedec
