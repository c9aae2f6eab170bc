#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/block_names.h"
#include "core/recording.h"
#include "core/threads.h"
#include "pipeline/input.h"
#include "pipeline/registry.h"
#include "pipeline/watch.h"
#include "symbolize/program.h"
#include "tracedec/session.h"

namespace tracedec {

struct StoredCounts;

struct SessionState {
  Input input;
  Options options;
  Registry registry;
  Recording recording;
  std::optional<Threads> threads;
  std::unique_ptr<Program> program;
  std::optional<BlockTable> blocks;
  std::optional<BlockNames> names;
  std::shared_ptr<const StoredCounts> stored_counts;  ///< Once they are loaded.
  std::vector<Stage*> stages;                         ///< For the next run.
  /// Called before the first batch of a thread whose last branch is another shard's, with where that led.
  std::function<void(std::uint32_t thread, std::uint64_t ip)> on_take_over;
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

inline SessionState& state_of(Session& session) { return *session.state_; }

inline bool has_counts(const SessionState& state) { return state.recording.counts != nullptr; }

}  // namespace tracedec
