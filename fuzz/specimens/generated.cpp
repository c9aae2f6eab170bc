// perf.data files: those that are committed, and more from the generator.

#include "generator/generate.h"
#include "specimens/collection.h"
#include "support/files.h"

namespace tracedec::fuzz {

void add_generated(Collection& collection) {
  for (const char* name : {"pt-demo", "pt-percpu", "pt-lossy", "etm-demo"}) {
    std::filesystem::copy(test::testdata(name), collection.folder(name));
    // Too long to be run thousands of times a minute.
    collection.add(name, "%/perf.data", {{"-", "perf.data"}});
  }

  const auto add = [&](const std::string& name, const std::vector<std::string>& programs,
                       generator::Plan plan) {
    for (const std::string& program : programs) plan.programs.push_back({generator::workload(program), "1"});
    plan.output = collection.folder(name);
    plan.flat = true;
    plan.pt.psb_period = plan.etm.sync_period = 256;
    plan.chunk_size = 1024;
    plan.interrupt_period = plan.switch_period = 3000;
    generator::generate(plan);
    collection.add(name, "%/perf.data --symfs %", {{"perf", "perf.data"}});
  };
  add("pt-cycles", {"demo"}, {.pt = {.cyc = true}, .timestamps = true});
  add("pt-pipe", {"demo32"},
      {.pt = {.long_tnt = true, .deferred_tips = true}, .pipe = true, .split_packets = true});
  add("pt-cpus", {"demo", "demo32"},
      {.overflow_period = 5000, .aux_loss_period = 9000, .cpus = 2, .cpu_wide_switches = true});
  add("etm-cpus", {"demo-arm64", "demo-arm64"},
      {.etm_storage = {.header_version = 2}, .overflow_period = 5000, .cpus = 2});
  add("etm-cycles", {"demo-arm64"},
      {.etm = {.return_stack = true, .cycle_counts = true}, .aux_loss_period = 9000});
  add("etm-raw", {"demo-arm64"},
      {.etm = {.return_stack = true, .timestamps = true}, .etm_storage = {.raw = true}, .pipe = true});
}

}  // namespace tracedec::fuzz
