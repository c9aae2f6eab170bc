#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/recorded_places.h"
#include "formats/lttng/event.h"

namespace tracedec::lttng {

inline constexpr std::uint64_t never = ~std::uint64_t{0};

/// An event of the statedump or of a library, with its text.
struct ImageEvent {
  Event event{};
  std::string text{};
};

/// Where each process had its images, over time.
class Images {
 public:
  struct Mapping {
    std::uint64_t base = 0;
    std::uint64_t size = 0;
    bool is_pic = true;
    RecordedImage image{};
    std::uint64_t from_ns = 0;
    std::uint64_t until_ns = never;
    bool may_remain = false;  ///< It was closed, which need not have unloaded it.
  };

  Images() = default;
  explicit Images(std::vector<ImageEvent> events);

  /// Null if unknown. `comm` is the asking thread's name, if recorded.
  const Mapping* find(std::int32_t pid, std::string_view comm, std::uint64_t address,
                      std::uint64_t time_ns) const;

  /// The first time after this one at which `find` may give another answer.
  std::uint64_t next_change(std::int32_t pid, std::uint64_t time_ns) const;
  /// Likewise, at which the process has become another program.
  std::uint64_t next_exec(std::int32_t pid, std::uint64_t time_ns) const;

  /// Empty if no statedump gives it.
  std::string_view name_of(std::int32_t pid) const;
  bool empty() const { return processes_.empty(); }

 private:
  struct Dump {
    std::uint64_t time_ns = 0;
    std::map<std::uint64_t, std::string> paths{};  // By base.
  };
  struct Process {
    std::map<std::uint64_t, std::vector<Mapping>> mappings{};  // By base, and then by time.
    std::vector<std::uint64_t> changes{};
    std::vector<Dump> dumps{};
    std::vector<std::uint64_t> execs{};
    std::string name{};
    bool reports_unloads = false;

    void add(const Event& event, const std::string& text);
    void map(const Event& event, const std::string& path);
    Mapping* live_at(std::uint64_t base);
    const Mapping* find(std::uint64_t address, std::uint64_t time_ns, bool only_live) const;
  };

  std::map<std::int32_t, Process> processes_;
};

}  // namespace tracedec::lttng
