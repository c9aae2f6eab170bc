#include "common/books.h"

#include <vector>

#include <fmt/format.h>

namespace tracedec::fuzz {
namespace {

struct Sum {
  const char* name;
  std::uint64_t total;
  std::vector<std::uint64_t> parts;

  bool is_right() const {
    std::uint64_t left = total;
    for (const std::uint64_t part : parts) {
      if (part > left) return false;
      left -= part;
    }
    return left == 0;
  }
};

}  // namespace

std::optional<std::string> imbalance(const Ledger& ledger) {
  const ByteCounts& bytes = ledger.bytes;
  if (bytes.total >> 63 != 0) return fmt::format("bytes: the total of {} has wrapped around", bytes.total);
  std::vector<Sum> sums{
      {"bytes", bytes.total, {bytes.decoded, bytes.padding, bytes.skipped, bytes.unselected}},
      {"engines", bytes.decoded, {ledger.fast_bytes, ledger.reference_bytes}}};
  if (const auto& cycles = ledger.cycles)
    sums.push_back({"cycles", cycles->total, {cycles->attributed, cycles->unattributed}});
  // Without trace there are no instructions, or only counts of them.
  if (const auto& symbols = ledger.symbols; symbols && bytes.total > 0)
    sums.push_back(
        {"symbols", ledger.instructions, {symbols->named, symbols->unnamed, symbols->out_of_range}});
  for (const Sum& sum : sums) {
    if (!sum.is_right())
      return fmt::format("{}: {} is not {}", sum.name, fmt::join(sum.parts, " + "), sum.total);
  }
  return std::nullopt;
}

}  // namespace tracedec::fuzz
