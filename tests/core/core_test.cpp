#include <array>
#include <deque>
#include <filesystem>
#include <random>

#include <doctest/doctest.h>

#include "core/address_space.h"
#include "core/block_table.h"
#include "core/threads.h"
#include "core/trace.h"
#include "support/files.h"

namespace tracedec {
namespace {

TEST_CASE("an address space agrees with a table of every address, whatever is mapped over what") {
  constexpr std::uint64_t size = 64;
  constexpr ImageId images = 4;
  std::mt19937_64 random(1);
  for (int round = 0; round < 50; ++round) {
    AddressSpace space;
    std::array<std::optional<ImageId>, size> owners{};
    for (int i = 0; i < 12; ++i) {
      const std::uint64_t start = random() % size;
      const std::uint64_t end = std::min(size, start + random() % 20);
      const auto image = static_cast<ImageId>(random() % images);
      space.map({start, end, start + 1000 * std::uint64_t{image}, image});
      std::fill(owners.begin() + start, owners.begin() + end, image);
    }
    std::size_t stretches = 0;
    for (std::uint64_t address = 0; address < size; ++address) {
      const auto found = space.find(address);
      REQUIRE((found ? std::optional(found->image) : std::nullopt) == owners[address]);
      if (!found) continue;
      REQUIRE(found->offset_of(address) == address + 1000 * std::uint64_t{found->image});
      stretches += address == 0 || owners[address - 1] != owners[address] ? 1 : 0;
    }
    CHECK(space.mappings().size() == stretches);
  }
}

TEST_CASE("code changes agree with a table of every address at every moment") {
  constexpr std::uint64_t size = 48;
  constexpr ImageId below_image = 99;
  std::mt19937_64 random(1);
  AddressSpace below;
  below.map({0, size, 0, below_image});
  for (int round = 0; round < 50; ++round) {
    // The first covers all, so each later one hides some code and counts only from its own moment.
    std::vector<CodeChanges::Change> list{{0, {8, size - 8, 0, 0}}};
    for (ImageId image = 1; image < 10; ++image) {
      const std::uint64_t start = 8 + random() % 24;
      list.push_back({Moment{10} * image, {start, start + 1 + random() % 8, 0, image}});
    }
    const CodeChanges changes(list);
    std::vector<ImageId> owners(size + 1, below_image);
    owners.back() = 100;
    for (const auto& [from, mapping] : list) {
      for (std::uint64_t address = mapping.start; address < mapping.end; ++address)
        owners[address] = mapping.image;
      CHECK(changes.last_change(from + 9) == from);
      const AddressSpace space(below, changes, from + 9);
      for (std::uint64_t address = 0, end = 0; address < size; ++address) {
        while (end <= address || owners[end] == owners[address]) ++end;
        REQUIRE(space.find(address)->image == owners[address]);
        REQUIRE(space.find(address)->end == end);
      }
    }
  }
}

TEST_CASE("an address space falls back on the shared one") {
  AddressSpace kernel;
  kernel.map({0xf000, 0xf100, 0x10, 1});
  AddressSpace process(&kernel);
  process.map({0x1000, 0x2000, 0, 0});
  CHECK(process.find(0xf0ff)->image == 1);
  CHECK(!process.find(0xf100));
  CHECK(process.address_of({.offset = 0x18, .image = 1}) == 0xf008);
  CHECK(!kernel.find(0x1000));
}

/// An instruction set in which a digit is an instruction of that length, R a return, and all else invalid.
class ToyCode final : public Code {
 public:
  explicit ToyCode(std::string_view text) : bytes_(text.begin(), text.end()), image_{.bytes = bytes_} {}

  const AddressSpace& space(std::int32_t, Moment) const override { return space_; }
  std::optional<Moment> next_change(std::int32_t, Moment) const override { return std::nullopt; }
  const Image& image(ImageId) const override { return image_; }
  std::optional<Instruction> instruction(Isa, Bytes bytes) const override {
    if (bytes[0] == 'R') return Instruction{.length = 1, .branch = Branch::ret};
    if (bytes[0] < '1' || bytes[0] > '9') return std::nullopt;
    return Instruction{.length = static_cast<std::uint8_t>(bytes[0] - '0')};
  }

 private:
  std::vector<std::uint8_t> bytes_;
  Image image_;
  AddressSpace space_;
};

TEST_CASE("a block runs to the first branch, and its parts join up to it again") {
  const ToyCode code("12.3..R1?");
  BlockTable table(code);
  const BlockId whole = *table.block_at(0, 0, Isa::x86_64);
  CHECK(table[whole].size == 7);
  CHECK(table[whole].lengths.size() == 4);
  CHECK(table[whole].branch == Branch::ret);
  CHECK(table.block_at(0, 0, Isa::x86_64) == whole);
  CHECK(table.block_at(0, 0, Isa::x86_32) != whole);

  const BlockId head = table.prefix(whole, 2);
  CHECK(table[head].size == 3);
  CHECK(table[head].branch == Branch::none);
  CHECK(table.joined(head, *table.block_at(0, 3, Isa::x86_64)) == whole);
  CHECK(!table.joined(head, *table.block_at(0, 6, Isa::x86_64)));

  CHECK(table[*table.block_at(0, 7, Isa::x86_64)].size == 1);
  CHECK(!table.block_at(0, 8, Isa::x86_64));
  CHECK(!table.block_at(0, 9, Isa::x86_64));
}

TEST_CASE("straight code of any length is cut into blocks of bounded length") {
  const ToyCode code(std::string(BlockTable::longest_block + 5, '1'));
  BlockTable table(code);
  const BlockId first = *table.block_at(0, 0, Isa::x86_64);
  CHECK(table[first].lengths.size() == BlockTable::longest_block);
  CHECK(!table.joined(first, *table.block_at(0, BlockTable::longest_block, Isa::x86_64)));
}

TEST_CASE("a CPU is the next thread's from the moment that the last one left it") {
  const Sideband sideband{
      .timed = true, .switches = {{300, 0, 2, 21}, {100, 0, 1, 11}, {200, 0}, {150, 1, 3, 31}, {250, 1}}};
  const Threads threads(sideband);
  CHECK(threads.running(0, 50).tid == 11);
  CHECK(threads.running(0, 199) == Turn{1, 11, 100});
  CHECK(threads.running(0, 200) == Turn{2, 21, 300});
  CHECK(threads.running(1, 999).tid == 31);
  CHECK(threads.running(2, 100).tid == unknown_id);

  SUBCASE("without a time, only a CPU's one thread is named") {
    CHECK(threads.running(0, std::nullopt).tid == unknown_id);
    CHECK(threads.running(1, std::nullopt).tid == 31);
  }
}

TEST_CASE("a switch in the trace goes with the nearest record, unless that is far away") {
  const Sideband sideband{.timed = true, .switches = {{100, 0, 1, 11}, {200, 0, 2, 21}, {900, 0, 3, 31}}};
  const Threads threads(sideband);
  CHECK(threads.switch_near(0, 300) == std::pair(Turn{1, 11, 100}, Turn{2, 21, 200}));
  CHECK(threads.switch_near(0, 800) == std::pair(Turn{2, 21, 200}, Turn{3, 31, 900}));
  CHECK(!threads.switch_near(0, 50'000'000));
}

TEST_CASE("a thread has its parent's name until it gets its own") {
  using Kind = TaskRecord::Kind;
  const Sideband sideband{.timed = true,
                          .tasks = {{Kind::exec, 30, 2, 2, unknown_id, unknown_id, "make"},
                                    {Kind::rename, 10, 1, 1, unknown_id, unknown_id, "sh"},
                                    {Kind::fork, 20, 2, 2, 1, 1},
                                    {Kind::rename, 25, 1, 1, unknown_id, unknown_id, "login"}}};
  const Threads threads(sideband);
  CHECK(threads.comm(2, 29) == "sh");
  CHECK(threads.comm(2, 30) == "make");
  CHECK(threads.comm(1, 0) == "sh");
  CHECK(threads.comm(1, 25) == "login");
  CHECK(threads.comm(3, 25).empty());
}

TEST_CASE("a run reads across its chunks, and comes up short where the file has shrunk") {
  const test::ScratchFolder folder;
  const auto path = folder.write("trace", "..abc...defg");
  const auto file = open_file(path);
  REQUIRE(file);
  TraceRun run;
  run.append({.file = file->get(), .offset = 2, .size = 3, .input_offset = 102});
  run.append({.file = file->get(), .offset = 8, .size = 4, .input_offset = 108});
  const auto read_from = [&](std::uint64_t position) {
    std::array<std::uint8_t, 16> bytes{};
    return std::string(bytes.begin(), bytes.begin() + run.read(position, bytes));
  };
  CHECK(read_from(1) == "bcdefg");
  CHECK(read_from(7) == "");
  CHECK(run.input_offset(2) == 104);
  CHECK(run.input_offset(3) == 108);

  std::filesystem::resize_file(path, 10);
  CHECK(read_from(0) == "abcde");
}

}  // namespace
}  // namespace tracedec
