// Writes a recording and the files that it needs into one archive.

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/by_id.h"
#include "core/files.h"
#include "formats/archive/manifest.h"
#include "pipeline/counts/stored.h"
#include "pipeline/runs.h"

namespace tracedec::analysis {
namespace {

/// Asks for the source of all that runs, so that every file that any command could need is looked for.
class Asker final : public Stage {
 public:
  explicit Asker(Symbols& symbols) : symbols_(symbols) {}

  bool consume(const Batch& batch) override {
    for (const BlockId id : batch.blocks) {
      if (std::exchange(is_known_[id], 1) == 0) ask(batch.block(id));
    }
    for (const Event& event : batch.events) {
      if (event.kind != EventKind::instrumentation) ask(*batch.space, event.ip);
      if (event.kind == EventKind::interrupt || event.kind == EventKind::unwalked)
        ask(*batch.space, event.value);
    }
    ask(*batch.space, batch.next_ip);
    return true;
  }

  void ask(const Block& block) {
    std::uint64_t offset = block.offset;
    for (const std::uint8_t length : block.lengths)
      symbols_.locate(block.image, std::exchange(offset, offset + length));
  }

 private:
  void ask(const AddressSpace& space, std::uint64_t address) {
    if (const auto mapping = space.find(address))
      symbols_.locate(mapping->image, mapping->offset_of(address));
  }

  Symbols& symbols_;
  ById<std::uint8_t> is_known_;
};

std::optional<Error> add_recording(const SessionState& state, archive::Manifest& manifest,
                                   std::vector<archive::Member>& members) {
  manifest.input = "recording/" + state.input.file_name;
  if (state.input.file) members.push_back({manifest.input, state.input.file});
  if (!state.options.toc.empty()) {
    const auto toc = open_file(state.options.toc);
    if (!toc) return toc.error();
    members.push_back({"toc.xml", *toc});
  }
  const std::set<std::string> names(state.recording.companions.begin(), state.recording.companions.end());
  for (const std::string& name : names) {
    if (name.starts_with("../")) return Error{"is only a part of the recording; name the folder above it"};
    const auto file = open_regular_file(state.input.folder + '/' + name);
    if (!file) return file.error();
    if (name != state.input.file_name) members.push_back({"recording/" + name, *file});
  }
  return std::nullopt;
}

std::optional<Error> add_given_images(archive::Manifest& manifest, std::vector<archive::Member>& members) {
  std::map<std::pair<std::string_view, const std::uint8_t*>, std::string> names;
  for (const ImageOption& image : manifest.options.images) {
    const auto [name, is_new] = names.try_emplace(
        {image.path, image.bytes.data()}, fmt::format("images/{}/{}", names.size(), file_name(image.path)));
    manifest.image_members.push_back(name->second);
    if (!is_new) continue;
    const auto file = image.bytes.empty() ? open_file(image.path) : borrow_memory(image.bytes);
    if (!file) return file.error();
    members.push_back({name->second, *file});
  }
  return std::nullopt;
}

/// So that a pack that is cut gives the most: code, without which no trace decodes; the recording, with its
/// small files first; and then large debug files, which only add names.
std::pair<int, std::uint64_t> place_of(const archive::Member& member) {
  constexpr std::uint64_t small_size = 64 * 1024;
  const std::uint64_t size = member.contents->size();
  if (member.name.starts_with("recording/")) return {1, size};
  return {member.name.starts_with("debug/") && size > small_size ? 2 : 0, 0};
}

}  // namespace

Result<Ledger> pack(const Job& job) {
  SessionState& state = state_of(job.session);
  Asker asker(*state.program);
  if (state.recording.samples > 0) {
    sampled::Locator locator = locator_for(state);
    locator.for_each([](const sampled::Located&) {});
    locator.for_each_arc([](const sampled::Located&) {});
  }
  if (has_counts(state)) {
    for (const auto& [id, sums] : load_counts(state).blocks.blocks) asker.ask((*state.blocks)[id]);
  }
  Ledger ledger = run(job.session, asker, false);

  archive::Manifest manifest{.options = state.options};
  std::vector<archive::Member> members;
  if (auto error = add_recording(state, manifest, members)) return *error;
  if (auto error = add_given_images(manifest, members)) return *error;
  for (const auto& [name, bytes] : state.program->used_files().by_name())
    members.push_back({name, borrow_memory(bytes)});
  std::ranges::stable_sort(members, {}, place_of);
  const std::string text = archive::to_json(manifest, members);
  members.insert(members.begin(), {std::string(archive::Manifest::file_name), borrow_memory(bytes_of(text))});
  if (auto error = archive::write(members, job.sink)) return *error;
  job.tell(fmt::format("packed {} files; tar --zstd -tf lists them", members.size()));
  return ledger;
}

}  // namespace tracedec::analysis
