#include "pipeline/writers.h"

#include <algorithm>
#include <set>

#include "core/selection.h"
#include "formats/documents/json.h"
#include "formats/documents/readable.h"
#include "formats/listing/packet_listing.h"
#include "formats/listing/spelling.h"
#include "formats/text/output.h"
#include "formats/text/text.h"
#include "pipeline/accounts.h"
#include "pipeline/counts/stored.h"
#include "pipeline/recorded_calls.h"

namespace tracedec::writers {
namespace {

bool has_lost_trace(const Recording& recording) {
  const auto is_lost_trace = [](const TraceLoss& loss) { return loss.cause == GapCause::aux_lost; };
  return recording.aux_lost > 0 || std::ranges::any_of(recording.losses, is_lost_trace);
}

std::string loss_line(const TraceLoss& loss, std::int32_t cpu, const Style& style) {
  Gap gap = gap_for(loss);
  gap.cpu = known(cpu);
  gap.tid = known(loss.tid);
  return style.json ? json::gap_line(gap) : readable::gap_line(gap, style.color);
}

/// Recordings without a side-band name their threads and images only as they go.
void describe_recorded(const SessionState& state, Description& description) {
  const Recording& recording = state.recording;
  std::map<std::pair<std::int32_t, std::int32_t>, std::string_view> threads;
  if (has_recorded_calls(state)) {
    const CallCensus census = take_census(recording.call_source);
    description.calls = census.calls;
    description.discarded_events = census.discarded_events;
    std::ranges::copy(census.warnings, std::back_inserter(description.warnings));
    for (const CallMoment& thread : census.threads) threads[{thread.pid, thread.tid}] = thread.comm;
  }
  if (recording.sample_source.measures)
    recording.sample_source.for_each(
        [&](const RecordedSample& sample) { threads[{sample.pid, sample.tid}] = sample.comm; });
  threads.erase({unknown_id, unknown_id});
  for (const auto& [ids, comm] : threads) description.threads.push_back({ids.first, ids.second, comm});
  for (const RecordedImage& image : recording.places->images()) state.program->places().image_of(image);
  for (const TraceLoss& loss : recording.losses) description.discarded_events += loss.discarded_events;
}

bool has_call_or_gap(const SessionState& state) {
  if (!has_recorded_calls(state)) return false;
  const CallCensus census = take_census(state.recording.call_source, true);
  return census.gaps > 0 || !census.threads.empty();
}

}  // namespace

std::vector<std::string> field_names() { return {listing::field_names.begin(), listing::field_names.end()}; }

std::vector<std::string> protocol_names() {
  const Registry registry;
  std::vector<std::string> names;
  names.reserve(registry.protocols.size());
  for (const Protocol& protocol : registry.protocols) names.emplace_back(protocol.name);
  return names;
}

bool write_packets(Session& session, const Style& style, Sink sink) {
  const SessionState& state = state_of(session);
  if (has_recorded_calls(state) || has_counts(state) || state.recording.sample_source.measures) return false;
  Output output(std::move(sink));
  for (const TraceStream& stream : state.recording.streams) {
    const Protocol* protocol = state.registry.protocol(stream.protocol);
    for (const TraceRun& run : stream.runs) {
      if (protocol != nullptr && run.size() > 0 && is_selected(state.options.selection, stream, run)) {
        if (!style.json) output.write(listing::run_heading(stream, run));
        const bool whole =
            protocol->list_packets(state.recording, stream, run, [&](const PacketView& packet) {
              output.write(style.json ? listing::packet_json(packet, stream, run)
                                      : listing::packet_line(packet, style.color));
              return output.is_open();
            });
        if (!whole) return true;
      }
      for (const TraceLoss& loss : run.losses_after) output.write(loss_line(loss, stream.cpu, style));
    }
  }
  for (const TraceLoss& loss : state.recording.losses) output.write(loss_line(loss, unknown_id, style));
  output.flush();
  return true;
}

std::string info(Session& session, const Style& style) {
  SessionState& state = state_of(session);
  if (has_counts(state)) load_counts(state);
  Description description{.recording = state.recording, .warnings = state.recording.warnings};
  describe_recorded(state, description);
  for (const auto& [tid, thread] : state.threads->by_tid()) {
    description.threads.push_back({thread.lives.back().second, tid, state.threads->comm(tid, ~Moment{0})});
  }
  for (const ImageId id : state.program->images()) description.images.push_back(&state.program->image(id));
  std::set<std::string_view> workarounds;
  for (const TraceStream& stream : state.recording.streams) {
    const Protocol* protocol = state.registry.protocol(stream.protocol);
    if (protocol == nullptr) continue;
    for (const std::string_view name : protocol->workarounds(stream)) workarounds.insert(name);
  }
  description.workarounds.assign(workarounds.begin(), workarounds.end());
  return style.json ? json::info(description) : readable::info(description, style.color);
}

std::string summary_json(const Ledger& ledger) { return json::summary(ledger); }

std::vector<std::string> summary_lines(const Ledger& ledger) { return readable::summary(ledger); }

bool has_events(Session& session) {
  const SessionState& state = state_of(session);
  const auto has_sync_point = [&](const TraceStream& stream) {
    const Protocol* protocol = state.registry.protocol(stream.protocol);
    return protocol != nullptr && std::ranges::any_of(stream.runs, [&](const TraceRun& run) {
             return !protocol->list_packets(state.recording, stream, run,
                                            [](const PacketView& packet) { return !packet.synced; });
           });
  };
  return has_counts(state) || state.recording.samples > 0 || has_lost_trace(state.recording) ||
         has_call_or_gap(state) || std::ranges::any_of(state.recording.streams, has_sync_point);
}

std::string printable(std::string_view text) { return text::printable(text); }

}  // namespace tracedec::writers
