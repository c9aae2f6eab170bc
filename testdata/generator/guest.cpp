#include "generator/guest.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include <elf.h>

#include "generator/a64.h"
#include "generator/qemu/wire.h"
#include "generator/x86.h"

namespace tracedec::generator {

namespace {

// Where Linux puts a position-independent program, and its libraries.
struct Areas {
  std::uint64_t program;
  std::uint64_t libraries;
};
constexpr Areas x86_areas{0x5600'0000'0000, 0x7f00'0000'0000};
constexpr Areas arm_areas{0xaaaa'0000'0000, 0xfff0'0000'0000};

Command emulator_for(const ElfFile& elf) {
  if (elf.machine == EM_X86_64) return {"qemu-x86_64"};
  if (elf.machine == EM_386) return {"qemu-i386"};
  // That is where Debian's cross toolchain has its libraries.
  if (elf.machine == EM_AARCH64) return {"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"};
  throw std::runtime_error("only x86-64, i386 and AArch64 programs can be recorded");
}

InstructionClass classify(const ElfFile& elf, ByteView instruction) {
  if (elf.machine != EM_AARCH64) return classify_x86(instruction, elf.bits);
  std::uint32_t word = 0;
  std::memcpy(&word, instruction.data(), std::min(sizeof word, instruction.size()));
  return classify_a64(word);
}

}  // namespace

Guest::Guest(const Command& command, std::uint64_t seed)
    : elf_(read_elf(command.at(0))), qemu_(emulator_for(elf_), command), random_(seed) {
  current_ = read_executed_block();
  if (current_ == nullptr) throw std::runtime_error("qemu could not start " + command.front());
}

std::optional<Stretch> Guest::next() {
  while (current_ != nullptr) {
    const Block& block = *current_;
    current_ = read_executed_block();
    if (auto stretch = leave(block, current_ != nullptr ? current_->addresses.front() : block.end))
      return stretch;
  }
  return std::nullopt;
}

/// What ran of a block, given where the next one starts.
std::optional<Stretch> Guest::leave(const Block& block, std::uint64_t next) {
  const auto [branch, displacement] = block.last;
  Stretch stretch{{block.addresses.front(), block.end, branch, next}, block.addresses};

  // qemu starts the last instruction again for each round of a rep prefix, and if it crosses a page.
  // To the hardware it is one instruction, which counts when it is done.
  const bool may_branch_to_itself = displacement || branch == Branch::ret;
  if (next == block.addresses.back() && !may_branch_to_itself) {
    if (block.addresses.size() == 1) return std::nullopt;
    return stretch.split_off(block.addresses.size() - 1);
  }

  const bool fell_through = next == block.end && (branch == Branch::none || branch == Branch::conditional);
  const bool reached_target = displacement ? next == block.end + *displacement : branch != Branch::none;
  if (!fell_through && !reached_target)
    throw std::runtime_error("asynchronous signals and faults cannot be recorded");
  return stretch;
}

const Guest::Block* Guest::read_executed_block() {
  while (!qemu_.at_end()) {
    std::uint32_t word = 0;
    qemu_.read(&word, sizeof word);
    if (word == wire::second_thread) throw std::runtime_error("programs with threads cannot be recorded");
    if (word != wire::block_definition) return &blocks_.at(word);
    read_definition();
  }
  exit_status_ = qemu_.wait();
  return nullptr;
}

void Guest::read_definition() {
  wire::BlockHeader header{};
  qemu_.read(&header, sizeof header);
  Bytes sizes(header.instructions);
  qemu_.read(sizes.data(), sizes.size());
  std::string last(sizes.back(), '\0');
  qemu_.read(last.data(), last.size());
  std::string path(header.path_size, '\0');
  qemu_.read(path.data(), path.size());
  if (path.empty()) throw std::runtime_error("code that is in no file cannot be recorded");

  const LoadedCode& code = locate(path, header.file_offset, header.address);
  Block block{.end = code.address + (header.address - code.address_in_qemu),
              .last = classify(elf_, Bytes(last.begin(), last.end()))};
  for (const std::uint8_t size : sizes) {
    block.addresses.push_back(block.end);
    block.end += size;
  }
  blocks_.push_back(std::move(block));
}

const LoadedCode& Guest::locate(const std::filesystem::path& file, std::uint64_t offset,
                                std::uint64_t address) {
  const auto holds_offset = [&](const ElfFile::CodePages& pages) {
    return offset - pages.offset < pages.size;
  };
  for (const LoadedCode& code : code_) {
    const bool same_place = address - code.address_in_qemu == offset - code.pages.offset;
    if (same_place && holds_offset(code.pages) && code.file == file) return code;
  }

  const ElfFile elf = read_elf(file);
  const auto pages = std::ranges::find_if(elf.code, holds_offset);
  if (pages == elf.code.end())
    throw std::runtime_error("code ran outside the code segments of " + file.string());
  const std::uint64_t address_in_qemu = address - (offset - pages->offset);
  LoadedCode code{file, elf.build_id, *pages, address_in_qemu, address_in_qemu};

  // qemu packs everything close together, which would hide the long forms of address packets.
  // Only a file with one code segment can move as a whole.
  if (elf.bits == 64 && elf.position_independent && elf.code.size() == 1) {
    const Areas& areas = elf.machine == EM_AARCH64 ? arm_areas : x86_areas;
    const std::uint64_t area = elf.build_id == elf_.build_id ? areas.program : areas.libraries;
    code.address = area + (code_.size() << 30) + (random_() % 0x10000 << 12);
  }
  return code_.emplace_back(std::move(code));
}

}  // namespace tracedec::generator
