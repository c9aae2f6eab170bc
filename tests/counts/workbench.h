#pragma once

#include <fmt/core.h>

#include "support/program.h"

namespace tracedec::test {

/// A folder in which shell commands can call `tracedec`.
struct Workbench {
  Finished attempt(const std::string& commands) const {
    return shell(fmt::format("cd {}; tracedec() {{ {} \"$@\"; }}; set -e; {}", word(folder.path()), program,
                             commands));
  }

  std::string output(const std::string& commands) const {
    const Finished finished = attempt(commands);
    if (finished.status != 0) throw std::runtime_error(commands + ": " + finished.err);
    return finished.out;
  }

  /// Makes NUMBER.counts for each shard, and all.counts.
  void export_shards(const std::string& input, int shards) const {
    output(fmt::format(
        "for k in $(seq {1}); do tracedec export {0} --shard $k/{1} --to counts -o $k.counts; done; "
        "tracedec merge $(seq -f %g.counts {1}) -o all.counts",
        input, shards));
  }

  /// The rows that have anything of their own.
  std::string own_columns(const std::string& input, const std::string& by = "line") const {
    return output(
        fmt::format("tracedec report {} --by {} --format jsonl | jq -c 'select(.self_instructions > 0) | "
                    "[.name, .image, .file, .line, .self_instructions, .self_cycles, .self_time_ns, "
                    ".self_samples]' | sort",
                    input, by));
  }

  ScratchFolder folder;
};

}  // namespace tracedec::test
