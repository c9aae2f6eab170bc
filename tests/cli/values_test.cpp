#include "pipeline/values.h"

#include <doctest/doctest.h>

#include "cli/progress.h"

namespace tracedec::cli {
namespace {

using namespace std::chrono_literals;
using namespace values;

TEST_CASE("a shard is K/N, from 1") {
  Shard shard;
  REQUIRE(parse_shard("3/12", shard));
  CHECK(std::pair(shard.number, shard.count) == std::pair(3U, 12U));
  for (const char* text : {"", "3", "0/2", "3/2", "1/0", "/2", "1/", "1/2/3", "-1/2", "1/4294967296"})
    CHECK(!parse_shard(text, shard));
}

TEST_CASE("numbers are decimal, or hex after 0x") {
  CHECK(parse_number("010") == 10);
  CHECK(parse_number("0x1F") == 31);
  CHECK(parse_number("0xffffffffffffffff") == UINT64_MAX);
  for (const char* text : {"", "0x", "1f", "-1", " 1", "1 ", "18446744073709551616"})
    CHECK(!parse_number(text));
}

TEST_CASE("an image is FILE[:OFFSET[:SIZE]][@ADDRESS]") {
  const auto reads_as = [](std::string_view text, const ImageOption& expected) {
    const ImageOption image = parse_image(text);
    return image.path == expected.path && image.offset == expected.offset && image.size == expected.size &&
           image.address == expected.address;
  };
  CHECK(reads_as("a.out", {.path = "a.out"}));
  CHECK(reads_as("a.out:4096", {.path = "a.out", .offset = 4096}));
  CHECK(reads_as("b:0x1000:0x2000@0x56124be91000", {"b", {}, 0x1000, 0x2000, 0x56124be91000}));
  CHECK(reads_as("me@host:dir/lib.so", {.path = "me@host:dir/lib.so"}));
  CHECK(reads_as("x:y:16@0x10", {.path = "x:y", .offset = 16, .address = 16}));
}

TEST_CASE("an address pasted from a listing is hex, even if it has no letter") {
  CHECK(parse_image("a.out@7f3aa9841000").address == 0x7f3aa9841000);
  CHECK(parse_image("a.out@401000").address == 0x401000);
}

TEST_CASE("ids are listed singly or as ranges") {
  std::vector<std::int32_t> ids{9};
  CHECK(parse_ids("0,4-6", ids));
  CHECK(ids == std::vector{9, 0, 4, 5, 6});
  for (const char* text : {"", "1,", "-1", "3-1", "1-", "1-2-3", "x", "2147483648", "0-2000000000"}) {
    CHECK(!parse_ids(text, ids));
  }
}

TEST_CASE("times are seconds, exact to the nanosecond") {
  Selection selection;
  CHECK(parse_time_range("2577218.053914756,2577219", selection));
  CHECK(selection.from_ns == 2'577'218'053'914'756);
  CHECK(selection.to_ns == 2'577'219'000'000'000);
  CHECK(parse_time_range(",0.5", selection));
  CHECK(!selection.from_ns);
  CHECK(selection.to_ns == 500'000'000);
  CHECK(parse_time_range("7,", selection));
  CHECK(!selection.to_ns);
  for (const char* text : {"2,1", "1.0000000001,", "a,b", "1,2,3", "-1,", "99999999999,", "1e3,"}) {
    CHECK(!parse_time_range(text, selection));
  }
}

TEST_CASE("a register is NAME=VALUE") {
  Options options;
  CHECK(parse_register("model=0x9e", options));
  CHECK(options.registers.at("model") == 0x9e);
  for (const char* text : {"model", "model=", "=1", "model=x"}) CHECK(!parse_register(text, options));
}

TEST_CASE("the progress line shows the share done, the rate and the time left") {
  constexpr std::uint64_t mebibyte = 1 << 20;
  CHECK(progress_line(100 * mebibyte, 400 * mebibyte, 25s) ==
        "[=======                       ]  25%  4.0 MiB/s  1:15 left");
  CHECK(progress_line(mebibyte, mebibyte, 2s) ==
        "[==============================] 100%  0.5 MiB/s  0:00 left");
}

}  // namespace
}  // namespace tracedec::cli
