#pragma once

#include <unordered_set>

#include "formats/lttng/journal.h"
#include "formats/lttng/packets.h"

namespace tracedec::lttng {

/// Writes a journal, one stream after another, and works out where in each stream events may be missing.
class Scribe {
 public:
  explicit Scribe(std::shared_ptr<Spool> spool) { journal_.records = std::move(spool); }

  /// `pid` is that of per-PID buffers.
  void begin_stream(std::uint32_t channel, std::int32_t cpu, std::int32_t pid);
  /// The name is for messages.
  void begin_file(std::string name) { file_ = std::move(name); }
  void begin_packet(const Packet& packet, std::uint64_t time_ns);
  /// False if the event cannot be what was recorded.
  bool add(const Event& event, std::string_view text);
  void end_packet(std::uint64_t time_ns);
  /// It lasts until the next packet begins.
  void add_damage(const Damage& damage);

  std::uint64_t& count_of(std::string_view event_name) {
    return journal_.event_counts[std::string(event_name)];
  }

  Result<Journal> finish();

 private:
  /// How far the present stream has got.
  struct Progress {
    std::int32_t pid = unknown_id;
    std::optional<Packet> packet{};
    std::uint64_t written_ns = 0;  // The time of the last record.
    std::uint64_t whole_ns = 0;    // Of the last event, or the packet's beginning.
    std::uint64_t closed_ns = 0;   // Of the end of the packet before.
    std::optional<std::size_t> open_loss{};
    // Of the present packet:
    std::uint64_t discarded = 0;
    bool has_discarded = false;
    bool has_events = false;
    bool ends_in_fast_exit = false;
    std::optional<std::size_t> loss_before{};
    std::uint64_t loss_before_ns = 0;
  };

  void add_call(const Event& event, std::string_view comm);
  std::size_t add_loss(std::uint64_t from_ns, std::uint64_t until_ns);
  void add_gap(std::size_t loss, GapCause cause, std::uint64_t offset, std::string_view what);
  void account_for_discarded(std::uint64_t end_ns);
  void write(const Journal::Record& record);
  void flush();

  Journal journal_;
  std::optional<Error> error_;
  std::vector<Journal::Record> unwritten_;
  std::vector<ImageEvent> image_events_;
  std::unordered_set<std::uint64_t> functions_;
  std::map<Journal::Task, std::uint32_t> task_indexes_;
  std::uint32_t last_task_ = 0;
  std::string file_;
  Progress now_;
};

}  // namespace tracedec::lttng
