#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/block_table.h"
#include "core/recording.h"
#include "core/threads.h"
#include "pipeline/input.h"
#include "pipeline/registry.h"
#include "pipeline/watch.h"
#include "symbolize/program.h"
#include "tracedec/session.h"

namespace tracedec {

struct Session::State {
  Input input;
  Options options;
  Registry registry;
  Recording recording;
  std::optional<Threads> threads;
  std::unique_ptr<Program> program;
  std::optional<BlockTable> blocks;
  std::vector<Stage*> stages;
  Watch watch;

  /// If set, a run decodes only about so many bytes from the end of each stream.
  std::optional<std::uint64_t> tail_bytes;
  /// After a run: whether `tail_bytes` left nothing out.
  bool tail_was_whole = true;
  /// After a run that left something out: from when on all streams' flow was delivered; the highest value if
  /// a stream's tail had no sync point. None for trace without time. There, the flow is delivered only from
  /// where the last stream's tail begins.
  std::optional<std::uint64_t> tail_complete_from_ns;
};

}  // namespace tracedec
