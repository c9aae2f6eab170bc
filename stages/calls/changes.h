#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/calls.h"

namespace tracedec::calls {

/// An ancestry with the tracker's part of it. The replay, which may run on another thread, has the rest.
struct Lineage : Ancestry {
  std::size_t known = 0;         ///< How many callers have been found,
  std::vector<Caller> unsent{};  ///< and the last of them, which no sealed `Restack` has.
};

/// A whole stack that takes the place of a thread's. It may be corrected for as long as it is held back.
struct Restack {
  Exit exit{};                  ///< For the frames that go.
  Entry entry{};                ///< For those that come.
  std::vector<Frame> frames{};  ///< Outermost first.
  std::shared_ptr<Lineage> lineage{};
  std::size_t ancestors_known = 0;  ///< How many of its callers `frames` allows for.
  bool in_doubt = false;            ///< What follows may tell more about it.
  bool is_sealed = false;
  std::vector<Ancestry::Caller> new_ancestors{};
};

/// The changes in some batches, in order.
struct Changes {
  std::vector<Change> list{};
  std::vector<std::shared_ptr<Restack>> restacks{};
  std::size_t restacked_frames = 0;
  std::vector<Place> return_places{};  ///< One for each frame entered, if they are needed.
};

/// What some changes have outside of their list.
struct Attachments {
  std::span<const std::shared_ptr<Restack>> restacks{};
  std::span<const Place> return_places{};
};

}  // namespace tracedec::calls
