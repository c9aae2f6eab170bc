#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/calls.h"

namespace tracedec::calls {

/// A whole stack that takes the place of a thread's. It may be corrected for as long as it is held back.
struct Restack {
  Exit exit{};                  ///< For the frames that go.
  Entry entry{};                ///< For those that come.
  std::vector<Frame> frames{};  ///< Outermost first.
  std::shared_ptr<Ancestry> ancestry{};
  std::size_t ancestors_known = 0;  ///< How many of its callers `frames` allows for.
  bool in_doubt = false;            ///< What follows may tell more about it.
  bool is_shown = false;
};

/// What happened to a stack between two blocks.
struct Change {
  enum class Kind : std::uint8_t {
    enter,
    leave,
    restack,   ///< By the batch's next `Restack`.
    ancestor,  ///< Likewise, unless hindsight has put the caller on the stack already.
  };

  std::uint32_t position = 0;  ///< How many of the batch's blocks came before it,
  std::uint32_t events = 0;    ///< and how many of its events.
  Kind kind{};
  Entry entry{};
  Exit exit{};
  const Scope* function = nullptr;
  const Location* call_site = nullptr;
};

/// All the changes in one batch, in order.
struct Changes {
  std::vector<Change> list{};
  std::vector<std::shared_ptr<Restack>> restacks{};
};

}  // namespace tracedec::calls
