#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "formats/lttng/images.h"
#include "tracedec/gap.h"

namespace tracedec::lttng {

/// A session's calls and losses. They are decoded once, which is slow, and kept in a temporary file for each
/// pass that a command makes.
struct Journal {
  struct Record {
    enum class Kind : std::uint8_t { entry, exit, loss };

    std::uint64_t time_ns = 0;
    std::uint64_t function = 0;   ///< 0 in an exit of the fast helper.
    std::uint64_t call_site = 0;  ///< 0 with the fast helper.
    std::uint32_t index = 0;      ///< Of its task or its loss.
    Kind kind{};
  };
  /// What one CPU wrote to one channel.
  struct Stream {
    std::uint32_t channel = 0;  ///< Small and dense, over all traces.
    std::int32_t cpu = unknown_id;
    std::uint64_t first = 0;  ///< Its records, which are in the order of time.
    std::uint64_t end = 0;
  };
  /// An event's contexts.
  struct Task {
    std::uint32_t channel = 0;
    std::int32_t pid = unknown_id;
    std::int32_t tid = unknown_id;
    std::uint64_t pthread = 0;
    std::string comm{};

    bool names_thread() const { return tid != unknown_id || pthread != 0; }
    auto operator<=>(const Task&) const = default;
  };
  /// From its record's time on, the stream may lack events.
  struct Loss {
    std::uint64_t until_ns = never;
    std::optional<Gap> gap{};  ///< A loss that may lie in either of two stretches has it in one.
    std::uint64_t discarded_events = 0;
  };

  /// Merges the streams by time, until `take` returns false.
  void for_each(const std::function<bool(std::size_t stream, const Record& record)>& take) const;

  std::shared_ptr<Spool> records{};
  std::uint64_t first_ns = never;  ///< Of any packet.
  std::vector<Stream> streams{};
  std::vector<Task> tasks{};
  std::vector<Loss> losses{};
  std::vector<bool> has_calls{};           ///< By channel.
  std::vector<std::uint64_t> functions{};  ///< Every address that was entered or left, in order.
  Images images{};
  std::map<std::string, std::uint64_t> event_counts{};
};

}  // namespace tracedec::lttng
