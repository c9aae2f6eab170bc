#include "formats/counts/message.h"

#include <array>
#include <stdexcept>
#include <utility>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "core/block_table.h"
#include "formats/documents/json.h"

namespace tracedec::counts_file {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

namespace counts_field {
enum : std::uint8_t { summary = 1, code, part, metered };
}
namespace code_field {
enum : std::uint8_t { key = 1, path, block, range, edge, undecided, label };
}

/// A message whose fields are some numbers and then some strings, numbered from 1. Each list has one kind.
struct Row {
  std::array<std::uint64_t, 8> numbers{};
  std::array<std::string_view, 3> texts{};
};

void write_row(pbf_writer& parent, std::uint32_t tag, std::initializer_list<std::uint64_t> numbers,
               std::initializer_list<std::string_view> texts = {}) {
  // protozero would leave out a nested message that is empty.
  std::string row;
  pbf_writer writer(row);
  std::uint32_t field = 0;
  for (const std::uint64_t number : numbers) {
    if (++field; number != 0) writer.add_uint64(field, number);
  }
  for (const std::string_view text : texts) {
    if (++field; !text.empty()) writer.add_bytes(field, text.data(), text.size());
  }
  parent.add_message(tag, row);
}

void check(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

std::string_view read_text(pbf_reader& reader) {
  check(reader.wire_type() == pbf_wire_type::length_delimited, "a field has the wrong type");
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

pbf_reader reader_of(std::string_view message) { return {message.data(), message.size()}; }

/// Fields that a later release has added are passed over.
Row read_row(pbf_reader& parent, std::size_t numbers, std::size_t texts = 0) {
  Row row;
  for (pbf_reader reader = reader_of(read_text(parent)); reader.next();) {
    const std::size_t index = reader.tag() - 1;
    if (index < numbers) {
      check(reader.wire_type() == pbf_wire_type::varint, "a field has the wrong type");
      row.numbers[index] = reader.get_uint64();
    } else if (index < numbers + texts) {
      row.texts[index - numbers] = read_text(reader);
    } else {
      reader.skip();
    }
  }
  return row;
}

template <typename Small>
Small at_most(std::uint64_t number, Small highest) {
  check(number <= static_cast<std::uint64_t>(highest), "a number is out of range");
  return static_cast<Small>(number);
}

template <typename Enum>
std::uint64_t number_of(Enum value) {
  return static_cast<std::uint64_t>(value);
}

/// Each offset in a list is stored as the step from the one before.
class Steps {
 public:
  std::uint64_t to(std::uint64_t offset) { return offset - std::exchange(offset_, offset); }
  std::uint64_t take(std::uint64_t step) { return offset_ += step; }

 private:
  std::uint64_t offset_ = 0;
};

struct ListSteps {
  Steps blocks, ranges, edges, undecided, labels;
};

void write_code(pbf_writer writer, const Counts::CodeKey& key, const Counts::Code& code) {
  write_row(writer, code_field::key, {key.checksum}, {key.build_id, key.listed_image, key.listed_function});
  for (const std::string& path : code.paths) writer.add_bytes(code_field::path, path);
  ListSteps steps;
  for (const auto& [block, sums] : code.blocks) {
    write_row(writer, code_field::block,
              {steps.blocks.to(block.offset), number_of(block.isa), number_of(block.branch), sums.executions,
               sums.cycles, sums.duration_ns, sums.fallen_through, sums.undecided},
              {as_text(block.lengths)});
  }
  for (const auto& [range, count] : code.branches.ranges) {
    write_row(
        writer, code_field::range,
        {steps.ranges.to(range.first), range.last - range.first, number_of(range.follows_return), count});
  }
  // `outside` is the highest number, and so becomes 0.
  for (const auto& [edge, count] : code.branches.edges)
    write_row(writer, code_field::edge,
              {steps.edges.to(edge.from + 1), edge.to + 1, number_of(edge.branch), count});
  for (const auto& [offset, count] : code.branches.undecided)
    write_row(writer, code_field::undecided, {steps.undecided.to(offset), count});
  for (const auto& [offset, label] : code.labels)
    write_row(writer, code_field::label, {steps.labels.to(offset), label.line}, {label.function, label.file});
}

template <typename Map>
void put(Map& map, typename Map::key_type key, typename Map::mapped_type value) {
  const std::size_t size = map.size();
  map.emplace_hint(map.end(), std::move(key), std::move(value));
  check(map.size() > size, "an entry occurs twice");
}

void read_block(pbf_reader& reader, Steps& steps, Counts::Code& code) {
  const auto [numbers, texts] = read_row(reader, 8, 1);
  const std::string_view lengths = texts[0];
  check(!lengths.empty() && lengths.size() <= BlockTable::longest_block &&
            lengths.find('\0') == std::string_view::npos,
        "a block has impossible lengths");
  const BlockSums sums{numbers[3], numbers[4], numbers[5], numbers[6], numbers[7]};
  put(code.blocks,
      {steps.take(numbers[0]),
       {lengths.begin(), lengths.end()},
       at_most(numbers[1], Isa::t32),
       at_most(numbers[2], Branch::far_jump)},
      sums);
}

void read_code(pbf_reader reader, Counts& counts) {
  Counts::CodeKey key;
  Counts::Code code;
  ListSteps steps;
  while (reader.next()) {
    if (reader.tag() == code_field::key) {
      const auto [numbers, texts] = read_row(reader, 1, 3);
      key = {std::string(texts[0]), numbers[0], std::string(texts[1]), std::string(texts[2])};
    } else if (reader.tag() == code_field::path) {
      code.paths.emplace(read_text(reader));
    } else if (reader.tag() == code_field::block) {
      read_block(reader, steps.blocks, code);
    } else if (reader.tag() == code_field::range) {
      const auto numbers = read_row(reader, 4).numbers;
      const std::uint64_t first = steps.ranges.take(numbers[0]);
      put(code.branches.ranges, {first, first + at_most(numbers[1], ~first), numbers[2] != 0}, numbers[3]);
    } else if (reader.tag() == code_field::edge) {
      const auto numbers = read_row(reader, 4).numbers;
      put(code.branches.edges,
          {steps.edges.take(numbers[0]) - 1, numbers[1] - 1, at_most(numbers[2], Branch::far_jump)},
          numbers[3]);
    } else if (reader.tag() == code_field::undecided) {
      const auto numbers = read_row(reader, 2).numbers;
      put(code.branches.undecided, steps.undecided.take(numbers[0]), numbers[1]);
    } else if (reader.tag() == code_field::label) {
      const auto [numbers, texts] = read_row(reader, 2, 2);
      put(code.labels, steps.labels.take(numbers[0]),
          {std::string(texts[0]), std::string(texts[1]), at_most(numbers[1], UINT32_MAX)});
    } else {
      reader.skip();
    }
  }
  check(!code.paths.empty(), "an image has no path");
  check(key.build_id.find_first_not_of("0123456789abcdef") == std::string::npos, "a build id is not in hex");
  put(counts.code, std::move(key), std::move(code));
}

Result<Counts> read_counts(pbf_reader reader) {
  Counts counts;
  std::string_view summary;
  while (reader.next()) {
    if (reader.tag() == counts_field::summary) {
      summary = read_text(reader);
    } else if (reader.tag() == counts_field::code) {
      read_code(reader_of(read_text(reader)), counts);
    } else if (reader.tag() == counts_field::part) {
      const auto numbers = read_row(reader, 4).numbers;
      const std::uint32_t shards = at_most(numbers[1], UINT32_MAX);
      check(numbers[2] > 0, "a shard has number 0");
      put(counts.parts, {numbers[0], shards, at_most(numbers[2], shards)}, numbers[3]);
    } else if (reader.tag() == counts_field::metered) {
      const auto numbers = read_row(reader, 2).numbers;
      counts.metered = {numbers[0], numbers[1]};
    } else {
      reader.skip();
    }
  }
  auto ledger = json::read_summary(summary);
  if (!ledger) return ledger.error();
  counts.ledger = std::move(*ledger);
  return counts;
}

}  // namespace

std::string encode(const Counts& counts) {
  std::string message;
  pbf_writer writer(message);
  writer.add_string(counts_field::summary, json::summary(counts.ledger));
  for (const auto& [key, code] : counts.code) write_code(pbf_writer(writer, counts_field::code), key, code);
  for (const auto& [part, times] : counts.parts)
    write_row(writer, counts_field::part, {part.recording, part.shards, part.shard, times});
  write_row(writer, counts_field::metered, {counts.metered.cycles, counts.metered.time});
  return message;
}

Result<Counts> decode(std::string_view message) {
  try {
    return read_counts(reader_of(message));
  } catch (const protozero::exception& failure) {
    return Error{failure.what()};
  } catch (const std::runtime_error& failure) {
    return Error{failure.what()};
  }
}

}  // namespace tracedec::counts_file
