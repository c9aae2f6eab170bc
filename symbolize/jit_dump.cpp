#include "symbolize/jit_dump.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "core/files.h"
#include "symbolize/byte_reader.h"

namespace tracedec {
namespace {

/// A function at one address. After a move it has another.
struct Load {
  std::uint64_t stamp = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  // Of its code in the file.
  std::string_view name{};
  Bytes line_record{};
};

struct Dump {
  bool is_valid = false;
  bool is_whole = true;
  bool stamps_are_counter = false;
  std::vector<Load> loads{};
};

// The format is as in tools/perf/Documentation/jitdump-specification.txt of Linux.
constexpr std::uint64_t magic = 0x4a695444;
constexpr std::uint64_t swapped_magic = 0x4454694a;
constexpr std::uint64_t record_header_size = 16;
constexpr std::size_t most_padding = 7;

struct Record {
  enum Kind : std::uint8_t { load, move, lines, first_impossible = 64 };

  Record(Bytes file, std::uint64_t offset) {
    ByteReader reader(file.subspan(offset), offset);
    kind = reader.number(4);
    size = reader.number(4);
    stamp = reader.number(8);
    fields = reader.part(size - record_header_size);
    if (reader.failed() || kind >= first_impossible) fields.fail();
  }

  /// Takes the fields of a record of that kind, and gives the function's index too.
  std::pair<Load, std::uint64_t> take_load() {
    constexpr std::size_t longest_name = 64 * 1024;
    Load code{.stamp = stamp};
    fields.take(16);  // The pid and tid, and the address again.
    code.address = fields.number(8);
    code.size = fields.number(8);
    const std::uint64_t index = fields.number(8);
    if (code.size > fields.rest().size()) fields.fail();
    code.name = ByteReader(fields.rest().first(std::min(fields.rest().size(), longest_name))).text();
    fields.take(code.name.size());
    if (fields.number(1) != 0) fields.fail();
    code.offset = fields.address();
    fields.take(code.size);
    return {code, index};
  }

  std::uint64_t kind = 0;
  std::uint64_t size = 0;
  std::uint64_t stamp = 0;
  ByteReader fields{{}};
};

/// After damage: the next place where the sizes of a record, a name and some code agree; or the end.
std::uint64_t next_load(Bytes file, std::uint64_t offset) {
  for (; offset < file.size(); ++offset) {
    Record record(file, offset);
    if (record.kind != Record::load || record.fields.failed()) continue;
    const Load code = record.take_load().first;
    if (!record.fields.failed() && code.size > 0 && !code.name.empty() &&
        record.fields.rest().size() <= most_padding)
      break;
  }
  return offset;
}

void add_records(Bytes file, std::uint64_t offset, Dump& dump) {
  std::map<std::uint64_t, Bytes> lines_by_address;
  std::map<std::uint64_t, Load> by_index;
  // A wrong size shows only at the next record, so the search starts within the last good one.
  for (std::uint64_t last_good = offset; offset < file.size();) {
    Record record(file, offset);
    ByteReader& fields = record.fields;
    if (record.kind == Record::lines) {
      const std::uint64_t address = fields.number(8);
      if (!fields.failed()) lines_by_address[address] = fields.rest();
    } else if (record.kind == Record::load) {
      auto [code, index] = record.take_load();
      if (auto lines = lines_by_address.extract(code.address)) code.line_record = lines.mapped();
      if (!fields.failed()) dump.loads.push_back(by_index[index] = code);
    } else if (record.kind == Record::move) {
      fields.take(24);  // The pid and tid, the address again, and the old one.
      const std::uint64_t address = fields.number(8);
      fields.take(8);  // The size, which stays.
      const auto moved = by_index.find(fields.number(8));
      if (moved != by_index.end() && !fields.failed())
        dump.loads.push_back({record.stamp, address, moved->second.size, moved->second.offset});
    }
    if (fields.failed()) {
      dump.is_whole = false;
      last_good = offset = next_load(file, last_good + 1);
    } else {
      last_good = std::exchange(offset, offset + record.size);
    }
  }
}

Dump parse(Bytes file) {
  constexpr std::uint64_t least_header_size = 40;
  ByteReader header(file);
  Dump dump{.is_valid = header.number(4) == magic};
  header.take(4);  // The version.
  const std::uint64_t header_size = header.number(4);
  header.take(20);  // The machine, padding, the pid and a time.
  dump.stamps_are_counter = (header.number(8) & 1) != 0;
  if (!dump.is_valid || header.failed()) return {};

  dump.is_whole = header_size >= least_header_size && header_size <= file.size();
  add_records(file, dump.is_whole ? header_size : least_header_size, dump);
  std::erase_if(dump.loads, [](const Load& code) { return code.address + code.size <= code.address; });
  return dump;
}

/// With addresses from the start of the function.
std::vector<NameList::Line> lines_of(const Load& code) {
  std::vector<NameList::Line> lines;
  ByteReader fields(code.line_record);
  for (std::uint64_t left = fields.number(8); left > 0 && !fields.failed(); --left) {
    NameList::Line line{.address = fields.number(8) - code.address,
                        .line = static_cast<std::uint32_t>(fields.number(4))};
    fields.take(4);  // The column.
    line.file = fields.text();
    if (line.file == "\xff" && !lines.empty()) line.file = lines.back().file;
    lines.push_back(line);
  }
  // Some versions of V8 write stray bytes for a name, and then no entry after the first can be found.
  if (fields.failed() || fields.rest().size() > most_padding) return {};
  std::ranges::stable_sort(lines, {}, &NameList::Line::address);
  return lines;
}

/// V8 and LLVM add the size of an ELF header to each line's address, to suit the files that `perf inject`
/// makes.
std::uint64_t shift_of_lines(const Dump& dump) {
  constexpr std::uint64_t elf_header_size = 64;
  std::uint64_t lowest = no_address;
  bool lie_outside = false;
  for (const Load& code : dump.loads) {
    const std::vector<NameList::Line> lines = lines_of(code);
    if (lines.empty()) continue;
    lowest = std::min(lowest, lines.front().address);
    lie_outside = lie_outside || lines.back().address > code.size;
  }
  return lowest == elf_header_size || (lowest > elf_header_size && lie_outside) ? elf_header_size : 0;
}

NameList names_of(const Dump& dump) {
  NameList list;
  const std::uint64_t shift = shift_of_lines(dump);
  for (const Load& code : dump.loads) {
    if (code.name.empty()) continue;
    list.symbols.push_back({.address = code.offset, .size = code.size, .name = code.name});
    for (NameList::Line line : lines_of(code)) {
      if (line.address - shift >= code.size) continue;
      line.address += code.offset - shift;
      list.lines.push_back(line);
    }
    list.lines.push_back({code.offset + code.size});
  }
  return list;
}

/// Takes the code from every function that shares an address with another. Returns how many those are.
std::size_t hide_rivals(std::vector<CodeChanges::Change>& changes, ImageId nameless) {
  std::ranges::stable_sort(changes, {}, [](const auto& change) { return change.mapping.start; });
  std::size_t hidden = 0;
  std::uint64_t reach = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    Mapping& mapping = changes[i].mapping;
    const bool has_rival =
        mapping.start < reach || (i + 1 < changes.size() && changes[i + 1].mapping.start < mapping.end);
    reach = std::max(reach, mapping.end);
    if (!has_rival) continue;
    mapping = {mapping.start, mapping.end, mapping.start, nameless};
    ++hidden;
  }
  return hidden;
}

}  // namespace

bool names_jit_dump(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.starts_with("jit-") && name.ends_with(".dump");
}

CodeChanges load_jit_dump(const std::string& path, const Sideband& sideband, ImageStore& images,
                          std::vector<std::string>& warnings) {
  Image image{.path = path};
  if (auto file = find_jit_file(image, images.paths())) images.keep(std::move(file));
  const auto dump = std::make_shared<Dump>(parse(image.bytes));
  const auto warn = [&](std::string_view what) { warnings.push_back(fmt::format("{}: {}", path, what)); };
  if (image.bytes.empty()) {
    warn("not found, so generated code is missing; put it beside the recording or in a --debug-dir");
  } else if (ByteReader(image.bytes).number(4) == swapped_magic) {
    warn("is a big-endian jitdump file, which is not supported, so generated code is missing");
  } else if (!dump->is_valid) {
    warn("is no jitdump file, so generated code is missing; copy the file that the JIT wrote");
  } else if (!dump->is_whole) {
    warn(
        "is cut short or damaged, so some generated code may be missing; let the JIT exit before copying it");
  }
  const ImageId whole = images.add(std::move(image), [dump] { return names_of(*dump); });

  std::vector<CodeChanges::Change> changes;
  bool is_timed = true;
  for (const Load& code : dump->loads) {
    const auto moment =
        sideband.jit_moment ? sideband.jit_moment(code.stamp, dump->stamps_are_counter) : std::nullopt;
    is_timed = moment.has_value();
    changes.push_back(
        {moment.value_or(0), {code.address, code.address + code.size, code.offset, images.add_copy(whole)}});
  }
  if (!is_timed) {
    const ImageId nameless = images.add(Image{.path = path});
    images.hide(nameless);
    if (const std::size_t hidden = hide_rivals(changes, nameless)) {
      warn(fmt::format(
          "{} functions share addresses, and the file's clock is not the recording's, so they are left out; "
          "record samples with perf record -k 1, and Intel PT with JITDUMP_USE_ARCH_TIMESTAMP=1",
          hidden));
    }
  }
  return CodeChanges(std::move(changes));
}

}  // namespace tracedec
