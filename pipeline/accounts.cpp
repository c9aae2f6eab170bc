#include "pipeline/accounts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include <fmt/core.h>

#include "core/selection.h"

namespace tracedec {
namespace {

bool has_shrunk(const Recording& recording) {
  if (recording.files.empty() || recording.files.front()->size() == 0) return false;
  std::array<std::uint8_t, 1> last{};
  return recording.files.front()->read(recording.files.front()->size() - 1, last) == 0;
}

}  // namespace

Gap gap_for(const TraceLoss& loss) {
  return {.cause = loss.cause, .offset = loss.input_offset, .time_ns = loss.time_ns, .detail = loss.detail};
}

void add_missing_image(const Image& image, Ledger& ledger) {
  if (ledger.missing_images.size() < Ledger::list_limit)
    ledger.missing_images.push_back({image.path, image.build_id, image.cause_if_absent, image.searched});
}

std::optional<TraceLoss> unreported_shrinking(const Recording& recording, const Ledger& ledger) {
  if (ledger.gap_counts.contains(GapCause::file_truncated) || !has_shrunk(recording)) return std::nullopt;
  const File& file = *recording.files.front();
  const auto is_there = [&](std::uint64_t offset) {
    std::array<std::uint8_t, 1> byte{};
    return file.read(offset, byte) == 1;
  };
  std::uint64_t size = 0;
  for (std::uint64_t step = std::bit_floor(file.size()); step > 0; step /= 2)
    size += is_there(size + step - 1) ? step : 0;
  return TraceLoss{
      .cause = GapCause::file_truncated, .input_offset = size, .detail = "the file shrank while it was read"};
}

Accounts::Accounts(const SessionState& session) : session_(session) {
  const Recording& recording = session.recording;
  ledger_.samples = recording.samples;
  ledger_.aux_records = recording.aux_records;
  ledger_.aux_lost = recording.aux_lost;
  ledger_.warnings = recording.warnings;
  ledger_.bytes.total = ledger_.bytes.skipped = recording.withheld_bytes;

  const Selection& selection = session.options.selection;
  std::set<std::string_view> unknown_protocols;
  for (const TraceStream& stream : recording.streams) {
    ledger_.bytes.total += stream.size() + stream.padding;
    ledger_.bytes.padding += stream.padding;
    ledger_.streams.push_back({stream.protocol, stream.name, known(stream.cpu), known(thread_of(stream)),
                               stream.trace_id, stream.size()});
    if (session.registry.protocol(stream.protocol) != nullptr) {
      for (const TraceRun& run : stream.runs) {
        (is_selected(selection, stream, run) ? bytes_to_do_ : ledger_.bytes.unselected) += run.size();
      }
      continue;
    }
    ledger_.bytes.skipped += stream.size();
    if (unknown_protocols.insert(stream.protocol).second) {
      ledger_.warnings.push_back(
          stream.protocol == "unknown"
              ? "trace from sources that the recording does not describe is skipped"
              : fmt::format("there is no decoder for {} trace, so it is skipped", stream.protocol));
    }
  }
  // The first shard has what is in no window.
  if (selection.shard.number > 1) ledger_.bytes.padding = ledger_.bytes.skipped = 0;
  passed_over_ = selection.shard.count > 1;
  if (recording.streams.empty()) return;
  const auto has_cpu = [](const TraceStream& stream) { return stream.cpu != unknown_id; };
  if (!selection.cpus.empty() && std::ranges::none_of(recording.streams, has_cpu)) {
    ledger_.warnings.emplace_back(
        "a per-thread or bare trace names no CPU, so selecting by CPU leaves nothing");
  }
  if (selects_by_time(selection) && !recording.time_conversion) {
    ledger_.warnings.emplace_back("the trace has no time, so selecting by time leaves nothing");
  }
}

void Accounts::add(const Piece& piece, const Window& window) {
  const Meter& cycles = piece.cycles;
  if (!cycles.marks.empty() || cycles.rest.amount != 0 || cycles.unattributed != 0) {
    if (!ledger_.cycles) ledger_.cycles = CycleCounts();
    if (window.metering.cycles == CycleSource::estimated) ledger_.cycles->estimated = true;
  }
  if (piece.side != Side::own) return;
  ledger_.fast_bytes += piece.fast_bytes;
  ledger_.reference_bytes += piece.reference_bytes;
  ledger_.bytes.skipped += piece.skipped_bytes;
  tracedec::add(ledger_.verification, piece.verification);
  missing_images_.insert(piece.missing_images.begin(), piece.missing_images.end());
  bytes_done_ += window.end - window.begin;
  if (session_.options.on_progress) session_.options.on_progress(bytes_done_, bytes_to_do_);
}

void Accounts::add_unattributed(std::uint64_t cycles) {
  if (ledger_.cycles) ledger_.cycles->unattributed += cycles;
}

void Accounts::pass_over(std::uint64_t bytes) {
  bytes_to_do_ -= bytes;
  passed_over_ = passed_over_ || bytes > 0;
}

Ledger Accounts::close() {
  if (auto& cycles = ledger_.cycles) {
    // A garbled count may have all 64 bits.
    cycles->unattributed = std::min(cycles->unattributed, UINT64_MAX - cycles->attributed);
    cycles->total = cycles->attributed + cycles->unattributed;
  }
  ByteCounts& bytes = ledger_.bytes;
  bytes.decoded = ledger_.fast_bytes + ledger_.reference_bytes;

  std::map<std::pair<std::string_view, std::string_view>, const Image*> by_name;
  for (const ImageId id : missing_images_) {
    const Image& image = session_.program->image(id);
    by_name[{image.path, image.build_id}] = &image;
  }
  for (const auto& [name, image] : by_name) add_missing_image(*image, ledger_);
  if (ledger_.streams.size() > Ledger::list_limit) ledger_.streams.resize(Ledger::list_limit);
  // Then two windows may have seen different files, and both have booked the same bytes.
  if (has_shrunk(session_.recording)) {
    const std::uint64_t rest = bytes.total - bytes.padding - bytes.decoded;
    bytes.skipped = rest - std::min(rest, bytes.unselected);
  }
  if (!ledger_.complete || passed_over_)
    bytes.unselected = bytes.total - bytes.padding - bytes.decoded - bytes.skipped;
  return std::move(ledger_);
}

}  // namespace tracedec
