#include "core/counts.h"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

namespace tracedec {
namespace {

/// A sum that is too large stays at the highest number, which keeps addition associative.
void add(std::uint64_t& sum, std::uint64_t more) { sum += std::min(more, ~sum); }

template <typename Key, typename Value>
void add(std::map<Key, Value>& sums, const std::map<Key, Value>& more) {
  for (const auto& [key, value] : more) add(sums[key], value);
}

/// Keeps the items with the lowest keys: those are the same in whatever order lists are joined. `absorb` says
/// whether it has made one item of two with the same key.
template <typename Item, typename KeyOf, typename Absorb>
void join(std::vector<Item>& items, const std::vector<Item>& more, const KeyOf& key_of,
          const Absorb& absorb) {
  std::vector<Item> all = std::move(items);
  all.insert(all.end(), more.begin(), more.end());
  std::ranges::sort(all, {}, key_of);
  items.clear();
  for (Item& item : all) {
    if (!items.empty() && key_of(items.back()) == key_of(item) && absorb(items.back(), item)) continue;
    if (items.size() == Ledger::list_limit) break;
    items.push_back(std::move(item));
  }
}

void join(std::vector<std::string>& texts, const std::vector<std::string>& more) {
  join(texts, more, std::identity(), [](const std::string&, const std::string&) { return true; });
}

void join_lists(Ledger& sum, const Ledger& more) {
  join(
      sum.gaps, more.gaps,
      [](const Gap& gap) {
        return std::tie(gap.time_ns, gap.offset, gap.cause, gap.cpu, gap.tid, gap.last_ip, gap.resume_ip,
                        gap.detail);
      },
      [](const Gap&, const Gap&) { return false; });
  join(
      sum.missing_images, more.missing_images,
      [](const MissingImage& image) { return std::tie(image.path, image.build_id, image.cause); },
      [](MissingImage& kept, const MissingImage& other) {
        kept.searched = std::min(kept.searched, other.searched);
        return true;
      });
  join(
      sum.streams, more.streams,
      [](const StreamCounts& stream) {
        return std::tie(stream.protocol, stream.cpu, stream.tid, stream.trace_id, stream.name);
      },
      [](StreamCounts& kept, const StreamCounts& other) {
        for (const auto count : {&StreamCounts::bytes, &StreamCounts::instructions, &StreamCounts::gaps})
          add(kept.*count, other.*count);
        return true;
      });
  join(sum.verification.differences, more.verification.differences);
  join(sum.warnings, more.warnings);
}

void add(Ledger& sum, const Ledger& more) {
  sum.complete = sum.complete && more.complete;
  for (const auto count :
       {&Ledger::instructions, &Ledger::calls, &Ledger::samples, &Ledger::fast_bytes,
        &Ledger::reference_bytes, &Ledger::aux_records, &Ledger::aux_lost, &Ledger::discarded_events})
    add(sum.*count, more.*count);
  for (const auto count : {&ByteCounts::total, &ByteCounts::decoded, &ByteCounts::padding,
                           &ByteCounts::skipped, &ByteCounts::unselected})
    add(sum.bytes.*count, more.bytes.*count);
  for (const auto count :
       {&Verification::verified, &Verification::unverified, &Verification::difference_count})
    add(sum.verification.*count, more.verification.*count);
  if (more.cycles) {
    if (!sum.cycles) sum.cycles = CycleCounts();
    for (const auto count : {&CycleCounts::total, &CycleCounts::attributed, &CycleCounts::unattributed})
      add((*sum.cycles).*count, (*more.cycles).*count);
    sum.cycles->estimated = sum.cycles->estimated || more.cycles->estimated;
  }
  add(sum.gap_counts, more.gap_counts);
  join_lists(sum, more);
}

void warn_of_parts(const std::map<Counts::Part, std::uint64_t>& parts, std::vector<std::string>& warnings) {
  std::uint64_t absent = 0;
  std::uint64_t repeated = 0;
  const Counts::Part* last = nullptr;
  for (const auto& [part, times] : parts) {
    const bool is_same_recording = last != nullptr && last->recording == part.recording;
    const bool is_same_division = is_same_recording && last->shards == part.shards;
    absent = absent + (is_same_division ? 0 : part.shards) - 1;
    if (times > 1 || (is_same_recording && !is_same_division)) ++repeated;
    last = &part;
  }
  if (absent > 0) {
    warnings.push_back(fmt::format("{} of {} shards {} not in these counts; tracedec merge adds more", absent,
                                   absent + parts.size(), absent == 1 ? "is" : "are"));
  }
  if (repeated > 0) {
    warnings.emplace_back(
        "some trace is counted more than once, unless a selection set it apart; merge each shard of a "
        "recording once, all with the same N");
  }
}

}  // namespace

void add(BlockSums& sum, const BlockSums& more) {
  for (const auto count : {&BlockSums::executions, &BlockSums::cycles, &BlockSums::duration_ns,
                           &BlockSums::fallen_through, &BlockSums::undecided})
    add(sum.*count, more.*count);
}

void add(Counts::Code& sum, const Counts::Code& more) {
  sum.paths.insert(more.paths.begin(), more.paths.end());
  while (sum.paths.size() > Ledger::list_limit) sum.paths.erase(std::prev(sum.paths.end()));
  for (const auto& [key, sums] : more.blocks) add(sum.blocks[key], sums);
  add(sum.branches.ranges, more.branches.ranges);
  add(sum.branches.edges, more.branches.edges);
  add(sum.branches.undecided, more.branches.undecided);
  for (const auto& [offset, label] : more.labels) {
    Counts::Label& kept = sum.labels.try_emplace(offset, label).first->second;
    if (label < kept) kept = label;
  }
}

void add(Counts& sum, const Counts& more) {
  for (const auto& [key, code] : more.code) add(sum.code[key], code);
  add(sum.parts, more.parts);
  add(sum.metered.cycles, more.metered.cycles);
  add(sum.metered.time, more.metered.time);
  add(sum.ledger, more.ledger);
}

std::vector<std::string> warnings_about(const Counts& counts) {
  std::vector<std::string> warnings;
  warn_of_parts(counts.parts, warnings);
  // The ledger also has those that `--within` left out.
  std::uint64_t all = 0;
  for (const auto& [key, code] : counts.code) {
    for (const auto& [block, sums] : code.blocks) all += sums.executions * block.lengths.size();
  }
  for (const auto& [measure, instructions] :
       {std::pair("cycles", counts.metered.cycles), std::pair("time", counts.metered.time)}) {
    if (instructions == 0 || instructions >= all) continue;
    warnings.push_back(fmt::format("only {} of {} instructions were traced with {}; the rest count for none",
                                   instructions, all, measure));
  }
  return warnings;
}

}  // namespace tracedec
