#pragma once

#include <string>
#include <vector>

#include "core/recording.h"

namespace tracedec::oprofile {

/// What both of OProfile's forms come down to: counts by place, with no order and no time.
class Histogram {
 public:
  /// Whose samples, and of what.
  struct Key {
    std::uint32_t event = 0;
    std::int32_t pid = unknown_id;
    std::int32_t tid = unknown_id;
    std::int32_t cpu = unknown_id;
    std::string_view comm{};
  };

  /// One sample stands for `period` of the event. The same arguments give the same number.
  std::uint32_t event(const std::string& name, std::uint64_t unit_mask, std::uint64_t period);

  void add(const Key& key, const RecordedPlace& place, std::uint64_t samples);
  void add_arc(const Key& key, const RecordedPlace& caller, const RecordedPlace& callee,
               std::uint64_t samples);

  /// Becomes the recording's samples.
  void move_to(Recording& recording) &&;

 private:
  struct Entry {
    Key key;
    std::vector<const RecordedPlace*> places;  // Innermost first.
    std::uint64_t samples;
  };
  struct Event {
    std::uint32_t counter;
    std::uint64_t period;

    bool operator==(const Event&) const = default;
  };

  void visit(const std::vector<Entry>& entries, const SampleSource::Visitor& visitor) const;

  std::vector<std::string> counters_;
  std::vector<Event> events_;
  std::vector<Entry> samples_;
  std::vector<Entry> arcs_;
};

/// Says that the kernel's places are addresses or offsets with no image, for `--kallsyms` or `--vmlinux` to
/// name.
void add_kernel(Sideband& sideband);

}  // namespace tracedec::oprofile
