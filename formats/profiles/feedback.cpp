#include "formats/profiles/feedback.h"

#include <map>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace tracedec::feedback {
namespace {

constexpr std::uint64_t outside = BranchCounts::outside;

/// Counts by two addresses.
using Table = std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t>;

Table range_table(const BranchCounts& counts, const Addresses& addresses) {
  Table table;
  for (const auto& [range, count] : counts.ranges)
    table[{addresses.at(range.first), addresses.at(range.last)}] += count;
  return table;
}

/// Leaves out the edges that lead out of the file, and those that lead in unless an address stands for their
/// source.
Table edge_table(const BranchCounts& counts, const Addresses& addresses, std::uint64_t unknown_source) {
  Table table;
  for (const auto& [edge, count] : counts.edges) {
    const std::uint64_t from = edge.from != outside ? addresses.at(edge.from) : unknown_source;
    if (from != no_address && edge.to != outside) table[{from, addresses.at(edge.to)}] += count;
  }
  return table;
}

void write_table(const Table& table, std::uint64_t base, std::string_view separator, Output& output) {
  output.write(fmt::format("{}\n", table.size()));
  for (const auto& [ends, count] : table)
    output.write(fmt::format("{:x}{}{:x}:{}\n", ends.first - base, separator, ends.second - base, count));
}

}  // namespace

void write_llvm_profgen(const BranchCounts& counts, const Addresses& addresses, Output& output) {
  // It assumes this page size on any machine, and itself writes this address for all code in other files.
  constexpr std::uint64_t page_size = 4096;
  constexpr std::uint64_t external = 1;
  const std::uint64_t base = addresses.first_code_segment / page_size * page_size;
  write_table(range_table(counts, addresses), base, "-", output);
  write_table(edge_table(counts, addresses, external), base, "->", output);
}

void write_bolt(const BranchCounts& counts, const Addresses& addresses, Output& output) {
  const auto location = [&](std::uint64_t offset) {
    return offset != outside ? fmt::format("{:x}", addresses.at(offset)) : std::string("X:0");
  };
  Table edges;
  for (const auto& [edge, count] : counts.edges) edges[{edge.from, edge.to}] += count;
  // A trace does not say which branches were mispredicted.
  for (const auto& [ends, count] : edges)
    output.write(fmt::format("B {} {} {} 0\n", location(ends.first), location(ends.second), count));
  // With `f`, BOLT also counts the way from a call that ends a basic block to the block after it.
  for (const auto& [range, count] : counts.ranges) {
    output.write(fmt::format("{} {} {} {}\n", range.follows_return ? 'f' : 'F', location(range.first),
                             location(range.last), count));
  }
}

void write_autofdo(const BranchCounts& counts, const Addresses& addresses, Output& output) {
  write_table(range_table(counts, addresses), addresses.first_segment, "-", output);
  output.write("0\n");  // No samples of single addresses.
  write_table(edge_table(counts, addresses, no_address), addresses.first_segment, "->", output);
}

}  // namespace tracedec::feedback
