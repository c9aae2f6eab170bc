#include "formats/perf/trace_setup.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "formats/cursor.h"
#include "formats/perf/cs_etm.h"
#include "formats/perf/intel_pt.h"

namespace tracedec::perf {
namespace {

struct TraceType {
  std::uint32_t number;
  std::string_view name;
  std::string_view protocol;
  /// Reads the part of AUXTRACE_INFO that is private to the type.
  void (*read_private)(Bytes, const Events&, const Features&, TraceSetup&) = nullptr;
};

constexpr auto trace_types = std::to_array<TraceType>({
    {1, "intel_pt", "pt", read_intel_pt_setup},
    {2, "intel_bts", "intel_bts"},
    {3, "cs_etm", "cs_etm", read_cs_etm_setup},
    {4, "arm_spe", "arm_spe"},
    {5, "s390_cpumsf", "s390_cpumsf"},
    {6, "hisi_ptt", "hisi_ptt"},
});

}  // namespace

TraceSetup read_trace_setup(Bytes info, const Events& events, const Features& features) {
  Cursor fields(info);
  const auto* type = std::ranges::find(trace_types, fields.u32(), &TraceType::number);
  fields.skip(4);
  if (type == trace_types.end()) return {};

  TraceSetup setup{.type = std::string(type->name), .protocol = std::string(type->protocol)};
  if (type->read_private != nullptr) type->read_private(fields.rest(), events, features, setup);
  return setup;
}

}  // namespace tracedec::perf
