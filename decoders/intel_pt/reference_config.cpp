#include "decoders/intel_pt/reference_config.h"

namespace tracedec::pt {
namespace {

std::uint64_t start_of(const AddressFilter& filter, const Code& code, const AddressSpace& space) {
  if (filter.path.empty()) return filter.start;
  for (const Mapping& mapping : space.mappings()) {
    if (code.image(mapping.image).path == filter.path) return mapping.bias() + filter.start;
  }
  return space.shared() != nullptr ? start_of(filter, code, *space.shared()) : filter.start;
}

void set_filters(pt_conf_addr_filter& made, const Config& config, const Code& code,
                 const AddressSpace& space) {
  const std::array<std::pair<std::uint64_t*, std::uint64_t*>, 4> ranges{{{&made.addr0_a, &made.addr0_b},
                                                                         {&made.addr1_a, &made.addr1_b},
                                                                         {&made.addr2_a, &made.addr2_b},
                                                                         {&made.addr3_a, &made.addr3_b}}};
  for (std::size_t i = 0; i < ranges.size() && i < config.filters.size(); ++i) {
    *ranges[i].first = start_of(config.filters[i], code, space);
    *ranges[i].second = *ranges[i].first + config.filters[i].size - 1;
    made.config.addr_cfg |= std::uint64_t{1} << 4 * i;
  }
}

}  // namespace

pt_config libipt_config(const Config& config, std::span<std::uint8_t> trace, const Code& code,
                        const AddressSpace& space) {
  pt_config made;
  pt_config_init(&made);
  made.begin = trace.data();
  made.end = trace.data() + trace.size();
  // With blocks that end at each jump, libipt's workaround for SKL014 ends tracing at the first one.
  const bool ends_at_jumps = !config.errata.skl014 || config.filters.empty();
  made.flags.variant.block.end_on_call = ends_at_jumps;
  made.flags.variant.block.end_on_jump = ends_at_jumps;
  made.mtc_freq = static_cast<std::uint8_t>(config.mtc_freq);
  made.nom_freq = config.nom_freq;
  made.cpuid_0x15_ebx = config.ctc_numerator;
  made.cpuid_0x15_eax = config.ctc_denominator;
  set_filters(made.addr_filter, config, code, space);

  const Errata& errata = config.errata;
  made.errata.bdm64 = errata.bdm64;
  made.errata.bdm70 = 1;
  made.errata.skd007 = errata.skd007;
  made.errata.skd010 = errata.skd010;
  made.errata.skd022 = errata.skd022;
  made.errata.skl014 = errata.skl014;
  made.errata.skl168 = errata.skl168;
  made.errata.skz84 = errata.skz84;
  made.errata.apl11 = errata.apl11;
  made.errata.apl12 = errata.apl12;
  return made;
}

}  // namespace tracedec::pt
