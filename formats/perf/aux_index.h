#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "core/recording.h"
#include "formats/perf/aux_buffer.h"
#include "formats/perf/cs_etm_buffer.h"
#include "formats/perf/events.h"
#include "formats/perf/record.h"
#include "formats/perf/salvage.h"
#include "formats/perf/sideband_index.h"

namespace tracedec::perf {

/// Collects AUX and AUXTRACE records, and makes a stream of each trace buffer.
class AuxIndex {
 public:
  explicit AuxIndex(const Events& events) : events_(events) {}

  /// Returns whether the record was whole.
  bool add_aux(const Record& record);
  void add_auxtrace(const Record& record);

  /// A stretch of the file that was stepped over.
  void add_damage(Damage damage);
  std::size_t damage_count() const { return damage_.size(); }

  std::size_t buffer_count() const { return buffers_.size(); }
  bool empty() const { return buffers_.empty(); }
  bool per_cpu() const { return !index_by_cpu_.empty(); }
  bool overwritten() const { return overwritten_; }
  std::optional<std::uint64_t> reference_ticks() const { return reference_ticks_; }
  std::optional<std::uint64_t> first_time_ns() const {
    return fills_.empty() ? std::nullopt : fills_.front().time_ns;
  }

  /// Adds the streams, the AUX counts and the losses that have no stream.
  /// `cs_etm` is null for other kinds of trace.
  void finish(const CutRules& rules, const CsEtmRules* cs_etm, const SidebandIndex& sideband,
              Recording& recording);

 private:
  AuxBuffer* buffer_of(const AuxFill& fill);
  void hand_out_fills(const CutRules& rules, bool cs_etm, Recording& recording);
  void allow_for_damage(CutRules rules, Recording& recording);

  const Events& events_;
  AuxBuffers buffers_;
  std::vector<Damage> damage_;
  std::map<std::int32_t, std::uint32_t> index_by_cpu_;
  std::map<std::int32_t, std::uint32_t> index_by_tid_;
  std::deque<AuxFill> fills_;
  bool overwritten_ = false;
  bool has_stray_fills_ = false;
  std::optional<std::uint64_t> reference_ticks_;
};

}  // namespace tracedec::perf
