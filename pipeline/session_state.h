#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/block_table.h"
#include "core/recording.h"
#include "core/threads.h"
#include "pipeline/registry.h"
#include "symbolize/program.h"
#include "tracedec/session.h"

namespace tracedec {

struct Session::State {
  Options options;
  Registry registry;
  Recording recording;
  std::optional<Threads> threads;
  std::unique_ptr<Program> program;
  std::optional<BlockTable> blocks;
  std::vector<Stage*> stages;
};

}  // namespace tracedec
