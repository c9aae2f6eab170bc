// The export of counts.

#include <fmt/core.h>

#include "formats/counts/file.h"
#include "pipeline/counts/keys.h"
#include "pipeline/counts/stored.h"
#include "pipeline/exports/binaries.h"
#include "pipeline/exports/exports.h"

namespace tracedec::analysis {
namespace {

std::uint64_t checksum_of(std::string_view text) { return counts_file::checksum_of(bytes_of(text)); }

/// The same for each shard, wherever the recording lies and however it is packed.
std::uint64_t fingerprint_of(const Recording& recording) {
  std::string traits;
  std::vector<std::uint8_t> head(4096);
  for (const TraceStream& stream : recording.streams) {
    for (const TraceRun& run : stream.runs) {
      const Bytes bytes(head.data(), run.read(0, head));
      traits += fmt::format("{} {:x} {:x} {:x},", run.tid, run.size(), run.moment(0),
                            counts_file::checksum_of(bytes));
    }
  }
  return checksum_of(traits);
}

/// So that the shards' ledgers add up to the whole's.
Ledger share_of(Ledger ledger, Shard shard) {
  ledger.symbols.reset();
  if (shard.count > 1) ledger.bytes.total -= std::exchange(ledger.bytes.unselected, 0);
  if (shard.number == 1) return ledger;
  ledger.samples = ledger.aux_records = ledger.aux_lost = 0;
  for (StreamCounts& stream : ledger.streams) stream.bytes = 0;
  return ledger;
}

/// Gives a session's blocks and branches the keys that they have anywhere.
class Keeper {
 public:
  explicit Keeper(SessionState& state) : program_(*state.program), table_(*state.blocks) {}

  void add_block(BlockId id, const BlockSums& sums) {
    const Block& block = table_[id];
    Counts::BlockKey key{block.offset, {block.lengths.begin(), block.lengths.end()}, block.isa, block.branch};
    Counts::Code* code = file_of(block.image);
    if (code == nullptr) code = &add_labels(block, key.offset);
    add(code->blocks[key], sums);
  }

  void add_branches(const BranchCounter& counter) {
    for (const auto& [id, instructions] : counter.instructions_by_file()) {
      if (Counts::Code* code = file_of(id)) add(*code, {.branches = counter.counts_of(id, program_)});
    }
  }

  Counts counts;

 private:
  /// Null for listed code.
  Counts::Code* file_of(ImageId id) {
    const Image& image = program_.whole_image(id);
    const auto [known, is_new] = files_.try_emplace(&image);
    const auto key = is_new && !program_.has_name_list(id) ? key_of_file(image) : std::nullopt;
    if (key) (known->second = &counts.code[*key])->paths.insert(image.path);
    return known->second;
  }

  /// Tells apart the versions of a generated function, whose lines may differ at one offset.
  std::uint64_t version_of(const Block& block, const Function& function) {
    const auto [known, is_new] = versions_.try_emplace(&function);
    if (!is_new) return known->second;
    const Bytes rest = program_.whole_image(block.image).at(function.entry);
    std::string lines;
    for (std::uint64_t at = 0; at < rest.size(); ++at) {
      const Location& location = program_.locate(block.image, function.entry + at);
      if (location.scope->function != &function) break;
      if (location.line != 0) lines += fmt::format("{:x} {} {},", at, location.line, location.file);
    }
    return known->second = checksum_of(lines);
  }

  /// Makes `offset` count from the function's entry.
  Counts::Code& add_labels(const Block& block, std::uint64_t& offset) {
    const Function& function = program_.function_at(block.image, block.offset);
    const std::string path(function.image.empty() ? "[unknown]" : function.image);
    Counts::CodeKey key{.listed_image = path};
    if (function.coverage != Coverage::out_of_range) {
      key.listed_function = function.name;
      key.checksum = version_of(block, function);
      offset -= function.entry;
    }
    Counts::Code labelled{.paths = {path}};
    const Location* last = nullptr;
    std::uint64_t at = 0;
    for (const std::uint8_t length : block.lengths) {
      const Location& location = program_.locate(block.image, block.offset + at);
      const Function& owner = *location.scope->function;
      if (std::exchange(last, &location) != &location) {
        labelled.labels[offset + at] = {owner.coverage != Coverage::out_of_range ? owner.name : "",
                                        std::string(location.file), location.line};
      }
      at += length;
    }
    Counts::Code& code = counts.code[key];
    add(code, labelled);
    return code;
  }

  Program& program_;
  const BlockTable& table_;
  std::map<const Image*, Counts::Code*> files_;
  std::map<const Function*, std::uint64_t> versions_;
};

Result<Ledger> write_counts(const Job& job, const Counts& counts, Ledger ledger) {
  const auto contents = counts_file::contents_for(counts);
  if (!contents) return contents.error();
  job.sink(*contents);
  return ledger;
}

}  // namespace

Result<Ledger> export_counts(const Job& job) {
  SessionState& state = state_of(job.session);
  if (has_counts(state)) return write_counts(job, *state.recording.counts, stored_ledger(state));
  const Shard shard = state.options.selection.shard;
  if (shard.count > 1 && !job.query.within.empty())
    return Error{"a shard does not know the calls that are open at its start; leave out --within or --shard"};
  BlockCounter blocks(*state.blocks);
  auto traced = count_branches(job, &blocks);
  if (!traced) return traced.error();

  Keeper keeper(state);
  const BlockCounts counted = blocks.counts();
  for (const auto& [id, sums] : counted.blocks) keeper.add_block(id, sums);
  keeper.add_branches(*traced->counter);
  add_symbol_warnings(state, traced->ledger);
  // Added, so that the ledger's lists are in the order in which `merge` leaves them.
  add(keeper.counts, {.parts = {{{fingerprint_of(state.recording), shard.count, shard.number}, 1}},
                      .metered = counted.metered,
                      .ledger = share_of(traced->ledger, shard)});
  return write_counts(job, keeper.counts, std::move(traced->ledger));
}

}  // namespace tracedec::analysis
