// Perfetto sorts packets by time and keeps the file's order among equals. So slices nest as long as each
// thread's begins and ends are in order, however late they are beside other threads and instants.

#include "formats/timelines/perfetto.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>
#include <protozero/pbf_writer.hpp>

#include "core/by_id.h"
#include "formats/timelines/labels.h"
#include "formats/timelines/perfetto_fields.h"

namespace tracedec::perfetto {
namespace {

using Message = protozero::pbf_writer;
using Iid = std::uint64_t;  // From 1.

enum class Type : std::uint8_t { slice_begin = 1, slice_end = 2, instant = 3 };

/// The names of categories and arguments.
enum class Word : std::uint8_t {
  call,
  inlined,
  inferred,
  gap,
  value,
  sample,
  instructions,
  cycles,
  entry,
  exit,
  cause,
  detail,
  offset,
  last_ip,
  resume_ip,
  payload,
  channel,
  ip,
  event,
  period,
};
constexpr auto words = std::to_array<std::string_view>(
    {"call",      "inline",  "inferred", "gap",   "value",  "sample", "instructions",
     "cycles",    "entry",   "exit",     "cause", "detail", "offset", "last_ip",
     "resume_ip", "payload", "channel",  "ip",    "event",  "period"});

/// The one sequence that the file is, with what its packets have interned.
class Sequence {
 public:
  explicit Sequence(Output& output) : output_(output) {}

  void write(Field kind, std::string_view contents, std::optional<std::uint64_t> time_ns = {}) {
    constexpr std::uint32_t state_is_cleared = 1;
    constexpr std::uint32_t needs_state = 2;
    buffer_.clear();
    {
      Message file(buffer_);
      Message packet(file, trace::packet);
      if (time_ns) packet.add_uint64(trace_packet::timestamp, *time_ns);
      packet.add_uint32(trace_packet::trusted_packet_sequence_id, 1);
      packet.add_uint32(trace_packet::sequence_flags,
                        std::exchange(has_begun_, true) ? needs_state : state_is_cleared | needs_state);
      packet.add_message(kind, contents.data(), contents.size());
    }
    output_.write(buffer_);
  }

  /// `fields` is the entry without its id.
  Iid intern(Field table, const std::string& fields) {
    auto& known = tables_[table];
    const auto [place, is_new] = known.try_emplace(fields, known.size() + 1);
    if (!is_new) return place->second;
    std::string entry;
    Message(entry).add_uint64(interned::iid, place->second);
    std::string data;
    Message(data).add_message(table, entry + fields);
    write(trace_packet::interned_data, data);
    return place->second;
  }

  Iid intern_name(Field table, std::string_view name) {
    std::string fields;
    Message(fields).add_string(interned::name, name.data(), name.size());
    return intern(table, fields);
  }

 private:
  Output& output_;
  std::string buffer_;
  bool has_begun_ = false;
  std::map<Field, std::unordered_map<std::string, Iid>> tables_;
};

class Writer final : public TimelineFile {
 public:
  Writer(Setup setup, Output& output) : setup_(setup), output_(output), sequence_(output) {}

  bool is_open() const override { return output_.is_open(); }
  bool is_empty() const override { return is_empty_; }

  void write(const Batch& batch, const FrameEvent& event) override {
    if (event.depth > deepest_frame) return;
    is_empty_ = false;
    Thread& thread = begin_event(batch, event.exit ? Type::slice_end : Type::slice_begin);
    if (event.exit) {
      describe_end(event);
    } else {
      describe_begin(event);
    }
    auto time_ns = setup_.has_time ? event.time_ns : event.totals.instructions;
    if (time_ns) time_ns = thread.slice_ns = std::max(thread.slice_ns, *time_ns);
    end_event(thread, time_ns);
  }

  void write(const Batch& batch, const Sample& sample) override {
    is_empty_ = false;
    Thread& thread = begin_event(batch, Type::instant);
    scopes_of(sample.stack, scopes_);
    add_category(Word::sample);
    Message(event_).add_uint64(track_event::name_iid, name_of(*scopes_.back()));
    std::string stack;
    for (const Scope* scope : scopes_) Message(stack).add_uint64(callstack::frame_ids, frame_of(*scope));
    Message(event_).add_uint64(track_event::callstack_iid,
                               sequence_.intern(interned_data::callstacks, stack));
    add_source(sample.location->file, sample.location->line);
    add_address(Word::ip, sample.ip);
    add_text(Word::event, labels::clean(sample.event));
    add_number(Word::period, sample.period);
    end_event(thread, setup_.has_time ? sample.time_ns : ++thread.position);
  }

  void note_totals(const Batch& batch, const Totals& totals) override {
    threads_[batch.thread].position = totals.instructions;
  }

  void write(const Batch& batch, const Gap& gap) override {
    Thread& thread = begin_event(batch, Type::instant);
    add_category(Word::gap);
    add_name(fmt::format("gap: {}", name(gap.cause)));
    add_text(Word::cause, name(gap.cause));
    if (!gap.detail.empty()) add_text(Word::detail, labels::clean(gap.detail));
    add_number(Word::offset, gap.offset);
    add_address(Word::last_ip, gap.last_ip.value_or(no_address));
    add_address(Word::resume_ip, gap.resume_ip.value_or(no_address));
    const auto time_ns = batch.time_ns ? batch.time_ns : gap.time_ns;
    end_event(thread, setup_.has_time ? time_ns : thread.position);
  }

  void write_value(const Batch& batch, const Event& event) override {
    is_empty_ = false;
    Thread& thread = begin_event(batch, Type::instant);
    const bool is_ptwrite = event.kind == EventKind::ptwrite;
    add_category(Word::value);
    add_name(is_ptwrite ? "ptwrite" : "instrumentation");
    add_number(Word::payload, event.value);
    if (is_ptwrite) {
      add_address(Word::ip, event.ip);
    } else {
      add_number(Word::channel, event.ip);
    }
    // A trace may have values and no instructions.
    end_event(thread,
              setup_.has_time ? batch.time_ns : (thread.position > 0 ? thread.position : ++thread.values));
  }

  std::optional<Error> finish() override {
    for (Thread& thread : threads_) {
      if (!thread.untimed.empty()) place(thread, latest_ns_);
    }
    output_.flush();
    return std::nullopt;
  }

 private:
  struct Thread {
    std::uint64_t track = 0;
    std::optional<std::int32_t> pid{};  // With the tid, if it is a thread to Perfetto.
    std::int32_t tid = 0;
    std::string comm{};
    std::uint64_t position = 0;  // In a trace without time.
    std::uint64_t values = 0;
    std::uint64_t slice_ns = 0;  // Of the last begin or end.
    std::optional<std::uint64_t> time_ns{};
    std::vector<std::string> untimed{};  // Events that wait for its first time.
  };
  struct Source {
    const char* file;
    std::uint32_t line;
    bool operator==(const Source&) const = default;
  };
  struct SourceHash {
    std::size_t operator()(const Source& source) const noexcept {
      return std::hash<const char*>()(source.file) * 31 + source.line;
    }
  };

  // Tracks

  std::uint64_t describe_process(std::int32_t pid, const std::string& name, bool renames) {
    std::uint64_t& track = process_tracks_[pid];
    if (track != 0 && !renames) return track;
    if (track == 0) track = ++tracks_;
    std::string fields;
    {
      Message descriptor(fields);
      descriptor.add_uint64(track_descriptor::uuid, track);
      Message process(descriptor, track_descriptor::process);
      process.add_int32(process_descriptor::pid, pid);
      if (!name.empty()) process.add_string(process_descriptor::process_name, name);
    }
    sequence_.write(trace_packet::track_descriptor, fields);
    return track;
  }

  void describe_thread(Thread& thread, const Batch& batch) {
    const bool is_new = thread.track == 0;
    thread.comm = batch.comm;
    if (is_new) thread.track = ++tracks_;
    if (is_new && batch.tid > 0) {
      thread.tid = *batch.tid;
      thread.pid = batch.pid.value_or(thread.tid);
    }
    if (!is_new && !thread.pid) return;

    std::string fields;
    Message descriptor(fields);
    descriptor.add_uint64(track_descriptor::uuid, thread.track);
    if (thread.pid) {
      const std::string name = labels::clean(thread.comm);
      descriptor.add_uint64(track_descriptor::parent_uuid,
                            describe_process(*thread.pid, name, thread.pid == thread.tid));
      Message own(descriptor, track_descriptor::thread);
      own.add_int32(thread_descriptor::pid, *thread.pid);
      own.add_int32(thread_descriptor::tid, thread.tid);
      if (!name.empty()) own.add_string(thread_descriptor::thread_name, name);
    } else {
      descriptor.add_string(track_descriptor::name, labels::thread(batch));
    }
    sequence_.write(trace_packet::track_descriptor, fields);
  }

  // Events

  Thread& begin_event(const Batch& batch, Type type) {
    Thread& thread = threads_[batch.thread];
    if (thread.track == 0 || (thread.comm != batch.comm && !batch.comm.empty()))
      describe_thread(thread, batch);
    event_.clear();
    Message fields(event_);
    fields.add_enum(track_event::type, static_cast<std::int32_t>(type));
    fields.add_uint64(track_event::track_uuid, thread.track);
    return thread;
  }

  void end_event(Thread& thread, std::optional<std::uint64_t> time_ns) {
    constexpr std::size_t most_untimed = 1 << 16;
    if (!time_ns) time_ns = thread.time_ns;
    if (!time_ns && thread.untimed.size() < most_untimed) return thread.untimed.push_back(event_);
    place(thread, time_ns.value_or(latest_ns_));
    sequence_.write(trace_packet::track_event, event_, thread.time_ns);
  }

  void place(Thread& thread, std::uint64_t time_ns) {
    if (!thread.untimed.empty()) {
      for (const std::string& event : std::exchange(thread.untimed, {}))
        sequence_.write(trace_packet::track_event, event, time_ns);
      thread.slice_ns = std::max(thread.slice_ns, time_ns);
    }
    thread.time_ns = time_ns;
    latest_ns_ = std::max(latest_ns_, time_ns);
  }

  void describe_begin(const FrameEvent& event) {
    add_category(event.scope->is_inlined() ? Word::inlined : Word::call);
    if (event.inferred) add_category(Word::inferred);
    Message(event_).add_uint64(track_event::name_iid, name_of(*event.scope));
    add_source(event.call_file, event.call_line);
    if (event.entry != Entry::call && event.entry != Entry::inlined) add_text(Word::entry, name(event.entry));
  }

  void describe_end(const FrameEvent& event) {
    if (event.instructions) add_number(Word::instructions, *event.instructions);
    if (event.cycles) add_number(Word::cycles, *event.cycles);
    if (event.exit != Exit::ret && event.exit != Exit::inlined) add_text(Word::exit, name(*event.exit));
  }

  Iid word_in(Field table, Word word) {
    Iid& known = words_[table][static_cast<std::size_t>(word)];
    if (known == 0) known = sequence_.intern_name(table, words[static_cast<std::size_t>(word)]);
    return known;
  }

  Iid name_of(const Scope& scope) {
    Iid& known = names_[scope.id];
    if (known == 0)
      known = sequence_.intern_name(interned_data::event_names, labels::function(scope, setup_.full_names));
    return known;
  }

  Iid frame_of(const Scope& scope) {
    Iid& known = frames_[scope.id];
    if (known != 0) return known;
    std::string fields;
    Message(fields).add_uint64(
        frame::function_name_id,
        sequence_.intern_name(interned_data::function_names, labels::frame(scope, setup_.full_names)));
    return known = sequence_.intern(interned_data::frames, fields);
  }

  void add_name(std::string_view name) {
    Message(event_).add_uint64(track_event::name_iid,
                               sequence_.intern_name(interned_data::event_names, name));
  }

  void add_category(Word word) {
    Message(event_).add_uint64(track_event::category_iids, word_in(interned_data::event_categories, word));
  }

  void add_source(std::string_view file, std::uint32_t line) {
    if (file.empty()) return;
    Iid& known = sources_[{&file.front(), line}];
    if (known == 0) {
      std::string fields;
      Message location(fields);
      location.add_string(source_location::file_name, labels::clean(file));
      location.add_uint32(source_location::line_number, line);
      known = sequence_.intern(interned_data::source_locations, fields);
    }
    Message(event_).add_uint64(track_event::source_location_iid, known);
  }

  template <typename AddValue>
  void add_argument(Word word, const AddValue& add_value) {
    Message fields(event_);
    Message argument(fields, track_event::debug_annotations);
    argument.add_uint64(debug_annotation::name_iid, word_in(interned_data::debug_annotation_names, word));
    add_value(argument);
  }
  void add_number(Word word, std::uint64_t value) {
    add_argument(word, [&](Message& argument) { argument.add_uint64(debug_annotation::uint_value, value); });
  }
  void add_address(Word word, std::uint64_t value) {
    if (value == no_address) return;
    add_argument(word,
                 [&](Message& argument) { argument.add_uint64(debug_annotation::pointer_value, value); });
  }
  void add_text(Word word, std::string_view text) {
    add_argument(word, [&](Message& argument) {
      argument.add_string(debug_annotation::string_value, text.data(), text.size());
    });
  }

  Setup setup_;
  Output& output_;
  Sequence sequence_;
  bool is_empty_ = true;
  std::uint64_t latest_ns_ = 0;
  std::uint64_t tracks_ = 0;
  std::map<std::int32_t, std::uint64_t> process_tracks_;
  ById<Thread> threads_;
  ById<std::array<Iid, words.size()>> words_;  // By table.
  ById<Iid> names_;                            // By scope, as are the frames.
  ById<Iid> frames_;
  std::unordered_map<Source, Iid, SourceHash> sources_;
  std::string event_;
  std::vector<const Scope*> scopes_;
};

}  // namespace

std::unique_ptr<TimelineFile> make_writer(Setup setup, Output& output) {
  return std::make_unique<Writer>(setup, output);
}

}  // namespace tracedec::perfetto
