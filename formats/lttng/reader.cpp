#include "formats/lttng/reader.h"

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>

#include <fmt/format.h>

#include "formats/lttng/packets.h"
#include "formats/lttng/stacks.h"
#include "formats/lttng/streams.h"
#include "formats/text/text.h"

namespace tracedec::lttng {
namespace {

namespace fs = std::filesystem;

/// Enough for HOST/SESSION/archives/CHUNK/ust/uid/UID/64-bit, and a little more.
constexpr std::size_t deepest_trace = 10;
constexpr std::size_t entries_to_glance_at = 2000;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool begins_with(const fs::path& path, bool (*recognise)(Bytes)) {
  const auto file = open_regular_file(path);
  std::array<std::uint8_t, 64> head{};
  return file && recognise(Bytes(head).first((*file)->read(0, head)));
}

/// Those that are not hidden, up to a limit that it counts down.
std::vector<fs::directory_entry> entries_of(const fs::path& folder, std::size_t& limit) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); limit > 0 && entry != fs::directory_iterator();
       entry.increment(error), --limit) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(*entry);
  }
  return entries;
}

std::vector<std::string> files_in(const fs::path& folder, std::size_t limit = SIZE_MAX) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : entries_of(folder, limit)) {
    if (is_file(entry)) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

/// Its streams tell a trace whose metadata is damaged.
bool is_trace(const fs::path& folder) {
  if (!is_file(folder / "metadata")) return false;
  return begins_with(folder / "metadata", is_metadata) ||
         std::ranges::any_of(files_in(folder, 4),
                             [&](const std::string& name) { return begins_with(folder / name, is_stream); });
}

/// The way to each, ending in a slash unless it is empty. A glance ends at the first.
std::vector<std::string> find_traces(const fs::path& folder, bool is_glance) {
  if (is_trace(folder)) return {""};
  std::error_code ignored;
  if (fs::equivalent(folder, folder / "../index", ignored) && is_trace(folder / "..")) return {"../"};
  std::vector<std::string> traces;
  std::size_t limit = is_glance ? entries_to_glance_at : SIZE_MAX;
  for (std::deque<std::string> waiting{""}; !waiting.empty() && limit > 0; waiting.pop_front()) {
    // Each folder has only a share, so that one of many files does not hide the others.
    std::size_t share = is_glance ? std::min(limit, entries_to_glance_at / 8) : limit;
    limit -= share;
    for (const fs::directory_entry& entry : entries_of(folder / waiting.front(), share)) {
      if (!entry.is_directory(ignored) || entry.is_symlink(ignored)) continue;
      std::string prefix = fmt::format("{}{}/", waiting.front(), entry.path().filename().string());
      if (is_trace(entry))
        traces.push_back(std::move(prefix));
      else if (static_cast<std::size_t>(std::ranges::count(prefix, '/')) < deepest_trace)
        waiting.push_back(std::move(prefix));
      if (is_glance && !traces.empty()) return traces;
    }
    limit += share;
  }
  std::ranges::sort(traces);
  return traces;
}

/// Those of user space.
std::vector<Trace> open_traces(const fs::path& folder, Recording& recording) {
  std::vector<Trace> traces;
  std::size_t kernel_traces = 0;
  for (const std::string& prefix : find_traces(folder, false)) {
    recording.companions.push_back(prefix + "metadata");
    auto metadata = read_metadata(folder / prefix / "metadata");
    if (!metadata) {
      recording.losses.push_back(loss_of_trace(prefix, metadata.error().message));
    } else if (metadata->setting("domain") == "kernel") {
      ++kernel_traces;
    } else {
      Trace& trace = traces.emplace_back(Trace{prefix, files_in(folder / prefix), std::move(*metadata)});
      std::erase(trace.files, "metadata");
      for (const std::string& name : trace.files) {
        recording.companions.push_back(prefix + name);
        std::string index = fmt::format("{}index/{}.idx", prefix, name);
        if (is_file(folder / index)) recording.companions.push_back(std::move(index));
      }
    }
  }
  if (kernel_traces > 0)
    recording.facts.emplace_back("passed_over", text::counted(kernel_traces, "kernel trace"));
  return traces;
}

void add_facts(const std::vector<Trace>& traces, const Journal& journal, Recording& recording) {
  std::map<std::string, std::set<std::string>> facts;
  for (const Trace& trace : traces) {
    const Metadata& given = trace.metadata;
    facts["host"].insert(given.setting("hostname"));
    facts["session"].insert(given.setting("trace_name"));
    facts["created"].insert(given.setting("trace_creation_datetime"));
    if (!given.setting("tracer_name").empty())
      facts["tracer"].insert(fmt::format("{} {}.{}", given.setting("tracer_name"),
                                         given.setting("tracer_major"), given.setting("tracer_minor")));
    if (const std::string scheme = given.setting("tracer_buffering_scheme"); !scheme.empty())
      facts["buffers"].insert("per " + scheme);
  }
  for (auto& [key, values] : facts) {
    values.erase("");
    if (!values.empty()) recording.facts.emplace_back(key, fmt::format("{}", fmt::join(values, ", ")));
  }
  recording.facts.emplace_back(
      "traces", fmt::format("{}, with {}", traces.size(), text::counted(journal.streams.size(), "stream")));
  recording.records = journal.event_counts;
}

/// What a channel with no calls discarded is no gap in them.
void pass_over_other_channels(Journal& journal, Recording& recording) {
  if (std::ranges::count(journal.has_calls, false) == 0) return;
  std::size_t count = 0;
  journal.for_each([&](std::size_t stream, const Journal::Record& record) {
    if (record.kind != Journal::Record::Kind::loss || journal.has_calls[journal.streams[stream].channel])
      return true;
    std::optional<Gap>& gap = journal.losses[record.index].gap;
    if (gap && gap->cause == GapCause::events_discarded) {
      gap.reset();
      ++count;
    }
    return true;
  });
  if (count > 0)
    recording.warnings.push_back(
        fmt::format("channels that hold no calls lost events in {}", text::counted(count, "place")));
}

void add_advice(const Journal& journal, const Options& options, Recording& recording) {
  const auto advise = [&](std::string_view lack, std::string_view command) {
    recording.warnings.push_back(fmt::format("{}; before lttng start, run: lttng {}", lack, command));
  };
  constexpr std::string_view add_contexts = "add-context -u -t vpid -t vtid -t procname";
  if (!std::ranges::all_of(journal.tasks, &Journal::Task::names_thread)) {
    advise(journal.event_counts.contains("lttng_ust_cyg_profile_fast:func_entry")
               ? "events do not name their thread, so those of the fast helper give only the number of calls"
               : "events do not name their thread, so calls are nested by their call sites, and those of "
                 "threads in the same code may be mixed up",
           add_contexts);
  } else if (std::ranges::count(journal.tasks, unknown_id, &Journal::Task::pid) > 0) {
    advise("events do not name their process, so all share one address space", add_contexts);
  }
  if (journal.images.empty() && options.images.empty())
    advise("no statedump says where the images were, so functions have names only with --image FILE@ADDRESS",
           "enable-event -u 'lttng_ust_statedump:*,lttng_ust_lib:*'");
}

Error why_no_calls(const Journal& journal, const Recording& recording) {
  if (!recording.losses.empty()) return {recording.losses.front().detail};
  for (const Journal::Loss& loss : journal.losses) {
    if (loss.gap && loss.gap->cause != GapCause::events_discarded)
      return {fmt::format("{} at offset {}, and no call is left; copy or record the trace again",
                          loss.gap->detail, loss.gap->offset)};
  }
  return {
      "holds no function entries or exits; build the program with -finstrument-functions, run lttng "
      "enable-event -u 'lttng_ust_cyg_profile*,lttng_ust_statedump:*' before lttng start, and start the "
      "program with LD_PRELOAD=liblttng-ust-cyg-profile.so"};
}

}  // namespace

bool recognises(Bytes head) { return is_metadata(head) || is_stream(head); }

Result<Recording> read_file(const std::shared_ptr<File>& /*file*/, const std::string& folder,
                            const Options& options) {
  if (folder.empty() || !is_trace(folder))
    return Error{
        "is one file of an LTTng trace, which needs its metadata and streams side by side; name the "
        "session's folder, or a tar archive of it"};
  return read_folder(folder, options);
}

bool holds_traces(const std::string& folder) { return !find_traces(folder, true).empty(); }

Result<Recording> read_folder(const std::string& folder, const Options& options) {
  Recording recording{.format = "LTTng"};
  const std::vector<Trace> traces = open_traces(folder, recording);
  auto journal = read_streams(folder, traces, recording);
  if (!journal) return journal.error();
  if (journal->tasks.empty()) return why_no_calls(*journal, recording);
  add_facts(traces, *journal, recording);
  pass_over_other_channels(*journal, recording);
  add_advice(*journal, options, recording);

  const auto hindsight = std::make_shared<const Hindsight>(look_ahead(*journal));
  recording.call_source.measures.common = {Weight::time};
  const bool should_have_images = !journal->images.empty() && options.images.empty();
  recording.call_source.read = [calls = std::make_shared<const Journal>(std::move(*journal)), hindsight,
                                places = recording.places, should_have_images](CallReceiver& receiver) {
    if (replay(*calls, *hindsight, *places, receiver) || !should_have_images) return;
    receiver.warn(
        "some functions lie in no image that the trace reports; preload liblttng-ust-dl.so for libraries "
        "that are opened later, and run lttng regenerate statedump before a snapshot or after a rotation");
  };
  return recording;
}

}  // namespace tracedec::lttng
