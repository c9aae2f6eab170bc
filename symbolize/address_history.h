#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "core/address_space.h"
#include "core/sideband.h"
#include "symbolize/image_store.h"
#include "symbolize/kernel/memory.h"
#include "symbolize/space_layers.h"

namespace tracedec {

/// The address spaces of every process over time.
///
/// A process gets a new space only when code is replaced or it calls exec. A mapping that merely fills a hole
/// counts from the start of its space, since nothing could run there before. So loading a library costs no
/// decoded links, and trace needs no exact time to find its code.
class AddressHistory {
 public:
  /// `given` mappings are in every space, over whatever was recorded.
  AddressHistory(const Sideband& sideband, const std::vector<Mapping>& given, kernel::Memory kernel,
                 ImageStore& images, std::vector<std::string>& warnings);
  AddressHistory(const AddressHistory&) = delete;
  AddressHistory& operator=(const AddressHistory&) = delete;

  const AddressSpace& at(std::int32_t pid, Moment moment) const;
  std::optional<Moment> next_change(std::int32_t pid, Moment moment) const;

 private:
  /// A JIT's code. A child process has its parent's as it was at the fork.
  struct Generated {
    const CodeChanges* changes;
    Moment until;
  };
  struct Era {
    Moment from;
    SpaceLayers::Layer* top;
    bool inherited;  // Still the parent's, and copied before it changes.
    std::vector<Generated> generated{};
  };

  std::span<const Era> eras_of(std::int32_t pid) const;
  void apply(const TaskRecord& task, bool timed);
  void apply(const MappingRecord& record, std::vector<std::string>& warnings);
  void add_generated(const MappingRecord& record, CodeChanges changes);
  void begin_program(std::int32_t pid, Moment from);
  const Era* era_at(std::int32_t pid, Moment moment) const;
  const AddressSpace& view(const AddressSpace& below, const CodeChanges& changes, Moment moment) const;
  bool replaces_code(const SpaceLayers::Layer& top, const Mapping& mapping) const;
  Mapping with_one_bias(const AddressSpace& space, Mapping mapping);

  ImageStore& images_;
  AddressSpace shared_;
  CodeChanges kernel_changes_;
  AddressSpace guest_;
  std::deque<CodeChanges> generated_;
  mutable std::mutex views_mutex_;
  mutable std::map<std::tuple<const AddressSpace*, const CodeChanges*, Moment>, AddressSpace> views_;
  SpaceLayers layers_{shared_};
  std::map<std::int32_t, std::vector<Era>> processes_;
};

}  // namespace tracedec
