#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tracedec/extensions.h"

namespace tracedec {

enum class Engine : std::uint8_t {
  automatic,
  reference,  ///< The vendor's library alone.
  verify,     ///< Both; differences go to the ledger.
};

/// Code at a known address. A whole ELF file is mapped by its segments; anything else is a flat stretch.
struct ImageOption {
  std::string path{};
  /// If not empty, the contents, and `path` is only a name. Must outlive the session.
  std::span<const std::uint8_t> bytes{};
  std::optional<std::uint64_t> offset{};
  std::optional<std::uint64_t> size{};
  std::optional<std::uint64_t> address{};  ///< Of the lowest segment or the stretch. Default: as linked.
};

/// One of `count` disjoint parts of the trace, which are cut at sync points.
struct Shard {
  std::uint32_t number = 1;  ///< From 1.
  std::uint32_t count = 1;
};

/// An empty list or bound selects everything. Gaps pass through any selection.
struct Selection {
  std::vector<std::int32_t> pids{};
  std::vector<std::int32_t> tids{};
  std::vector<std::int32_t> cpus{};
  std::optional<std::uint64_t> from_ns{};
  std::optional<std::uint64_t> to_ns{};  ///< Inclusive.
  Shard shard{};
};

struct Options {
  std::string symfs{};  ///< The root for recorded paths.
  std::vector<std::string> debug_dirs{};
  std::vector<ImageOption> images{};
  std::string vmlinux{};   ///< The kernel's names, and its code unless the recording has that.
  std::string kallsyms{};  ///< A copy of /proc/kallsyms.
  std::string toc{};       ///< The table of contents of an Instruments export, which names its counters.

  std::string raw_protocol{};  ///< Reads the input as a bare stream of this protocol, such as "pt".
  bool framed = false;         ///< The bare stream is in CoreSight frames, as an ETB or ETR writes them.
  std::optional<std::uint8_t> trace_id{};  ///< Of framed trace, only this source's.
  std::optional<std::uint64_t> wrap{};     ///< The bare stream is a ring buffer whose oldest byte is here.
  std::map<std::string, std::uint64_t> registers{};  ///< Trace unit settings, overriding recorded ones.

  Selection selection{};
  Engine engine = Engine::automatic;
  unsigned threads = 0;  ///< 0: as many as there are CPUs. The result is the same for any number.

  /// Called now and then on the thread that runs the session, with bytes of trace.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress{};

  Extensions extensions{};
};

}  // namespace tracedec
