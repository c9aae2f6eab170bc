#include "formats/perf/bpf_programs.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <linux/bpf.h>

#include "formats/cursor.h"

namespace tracedec::perf {

// Each program is a bpf_prog_info, whose pointers are offsets into the data after it.
bool BpfPrograms::add_section(Bytes section) {
  Cursor fields(section);
  for (std::uint32_t left = fields.u32(); left > 0 && fields.ok(); --left) {
    const std::uint32_t info_size = fields.u32();
    const std::uint32_t data_size = fields.u32();
    const std::uint64_t arrays = fields.u64();
    const Bytes info = fields.take(info_size);
    const Bytes data = fields.take(data_size);
    if (fields.ok() && !info.empty()) add_program(info, data, arrays);
  }
  return fields.ok();
}

void BpfPrograms::add_program(Bytes info, Bytes data, std::uint64_t arrays) {
  constexpr std::uint64_t code_addresses_and_sizes = 0b11001;
  constexpr std::uint64_t has_tags = 1 << 8;
  if ((arrays & code_addresses_and_sizes) != code_addresses_and_sizes) return;
  bpf_prog_info program{};
  std::memcpy(&program, info.data(), std::min(info.size(), sizeof program));
  const auto array_at = [&](std::uint64_t offset) {
    Cursor array(data);
    array.skip(offset);
    return array;
  };
  Cursor code = array_at(program.jited_prog_insns);
  Cursor addresses = array_at(program.jited_ksyms);
  Cursor sizes = array_at(program.jited_func_lens);
  Cursor tags = array_at((arrays & has_tags) != 0 ? program.prog_tags : data.size());
  for (std::uint32_t left = std::min(program.nr_jited_ksyms, program.nr_jited_func_lens); left > 0; --left) {
    const std::uint64_t address = addresses.u64();
    const Bytes bytes = code.take(sizes.u32());
    if (!addresses.ok() || !sizes.ok() || !code.ok()) return;
    by_address_.emplace(address, Function{fmt::format("{:02x}", fmt::join(tags.take(BPF_TAG_SIZE), "")),
                                          {bytes.begin(), bytes.end()}});
  }
}

std::vector<std::uint8_t> BpfPrograms::code_of(const KernelSymbolRecord& symbol) const {
  const std::vector<std::uint8_t>* found = nullptr;
  for (auto [at, end] = by_address_.equal_range(symbol.start); at != end; ++at) {
    const auto& [tag, code] = at->second;
    if (code.size() != symbol.size || symbol.name.find(tag) == std::string::npos) continue;
    if (found != nullptr && *found != code) return {};
    found = &code;
  }
  return found != nullptr ? *found : std::vector<std::uint8_t>();
}

}  // namespace tracedec::perf
