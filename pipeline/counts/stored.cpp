#include "pipeline/counts/stored.h"

#include <algorithm>
#include <numeric>

#include "pipeline/accounts.h"
#include "pipeline/counts/keys.h"

namespace tracedec {
namespace {

std::uint32_t size_of(const Counts::BlockKey& block) {
  return std::accumulate(block.lengths.begin(), block.lengths.end(), 0U);
}

/// The listed functions of one image, laid end to end: where they were is not stored.
class Listing {
 public:
  /// Returns the new offset of each block.
  std::vector<std::uint64_t> add(const Counts::Code& code) {
    std::vector<std::uint64_t> offsets;
    std::uint64_t start = size_;  // Of the blocks that touch each other.
    std::uint64_t shift = 0;
    for (const auto& [block, sums] : code.blocks) {
      if (offsets.empty() || block.offset + shift - start > size_ - start)
        shift = (start = size_) - block.offset;
      const std::uint32_t size = size_of(block);
      size_ = std::max(size_, offsets.emplace_back(block.offset + shift) + size);
      for (auto label = code.labels.lower_bound(block.offset);
           label != code.labels.end() && label->first - block.offset < size; ++label)
        labels_[label->first + shift] = &label->second;
    }
    return offsets;
  }

  NameList names() const {
    NameList list;
    for (const auto& [offset, label] : labels_) {
      list.lines.push_back({offset, label->file, label->line});
      if (!list.symbols.empty() && list.symbols.back().name == label->function) continue;
      if (!list.symbols.empty()) list.symbols.back().size = offset - list.symbols.back().address;
      list.symbols.push_back({.address = offset, .size = size_ - offset, .name = label->function});
    }
    std::erase_if(list.symbols, [](const elf::Symbol& symbol) { return symbol.name.empty(); });
    return list;
  }

 private:
  std::uint64_t size_ = 0;
  std::map<std::uint64_t, const Counts::Label*> labels_;
};

class Loader {
 public:
  explicit Loader(SessionState& state) : program_(*state.program), table_(*state.blocks) {
    stored_.ledger = stored_ledger(state);
    stored_.blocks.metered = state.recording.counts->metered;
    for (const ImageId id : program_.images()) {
      if (const auto key = key_of_file(program_.whole_image(id))) given_.emplace(*key, id);
    }
  }

  void add_file(const Counts::CodeKey& key, const Counts::Code& code) {
    const auto given = given_.find(key);
    const ImageId id = given != given_.end() ? given->second : program_.add(find(key, code));
    std::uint64_t instructions = 0;
    for (const auto& [block, sums] : code.blocks) {
      add_block(id, block.offset, block, sums);
      instructions += sums.executions * block.lengths.size();
    }
    const Image& image = program_.whole_image(id);
    if (image.bytes.empty()) {
      add_missing_image(image, stored_.ledger);
    } else {
      stored_.files[id] = {&code.branches, instructions};
    }
  }

  void add_listed(const std::string& path, const Counts::Code& code) {
    auto& [id, listing] = listings_[path];
    if (!listing) {
      listing = std::make_shared<Listing>();
      id = program_.add({.path = path}, [shared = listing] { return shared->names(); });
    }
    const std::vector<std::uint64_t> offsets = listing->add(code);
    auto offset = offsets.begin();
    for (const auto& [block, sums] : code.blocks) add_block(id, *offset++, block, sums);
  }

  StoredCounts take() && { return std::move(stored_); }

 private:
  /// At any of its paths.
  Image find(const Counts::CodeKey& key, const Counts::Code& code) {
    Image absent{.path = *code.paths.begin(), .build_id = key.build_id};
    for (const std::string& path : code.paths) {
      Image image = program_.look_for(path, key.build_id);
      if (!image.bytes.empty() && (!key.build_id.empty() || key_of_file(image) == key)) return image;
      if (!image.bytes.empty()) image.searched.push_back(image.found_at + " (is another build)");
      if (!image.bytes.empty() || image.cause_if_absent == GapCause::wrong_image)
        absent.cause_if_absent = GapCause::wrong_image;
      for (std::string& place : image.searched) {
        if (std::ranges::count(absent.searched, place) == 0) absent.searched.push_back(std::move(place));
      }
    }
    return absent;
  }

  void add_block(ImageId image, std::uint64_t offset, const Counts::BlockKey& key, const BlockSums& sums) {
    const Block block{.offset = offset,
                      .image = image,
                      .size = size_of(key),
                      .lengths = key.lengths,
                      .isa = key.isa,
                      .branch = key.branch};
    stored_.blocks.blocks.emplace_back(table_.adopt(block), sums);
  }

  Program& program_;
  BlockTable& table_;
  StoredCounts stored_;
  std::map<Counts::CodeKey, ImageId> given_;
  std::map<std::string, std::pair<ImageId, std::shared_ptr<Listing>>> listings_;
};

}  // namespace

Ledger stored_ledger(const SessionState& state) {
  Ledger ledger = state.recording.counts->ledger;
  ledger.warnings.insert(ledger.warnings.begin(), state.recording.warnings.begin(),
                         state.recording.warnings.end());
  return ledger;
}

const StoredCounts& load_counts(SessionState& state) {
  if (state.stored_counts) return *state.stored_counts;
  Loader loader(state);
  for (const auto& [key, code] : state.recording.counts->code) {
    if (key.listed_image.empty()) {
      loader.add_file(key, code);
    } else {
      loader.add_listed(key.listed_image, code);
    }
  }
  state.stored_counts = std::make_shared<StoredCounts>(std::move(loader).take());
  return *state.stored_counts;
}

}  // namespace tracedec
