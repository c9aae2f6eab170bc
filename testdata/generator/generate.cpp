#include "generator/generate.h"

#include <stdexcept>

#include "generator/machine.h"

namespace tracedec::generator {

namespace fs = std::filesystem;

Truth generate(const Plan& plan) {
  if (plan.programs.empty()) throw std::runtime_error("there is no program to record");
  fs::create_directories(plan.output);
  Machine machine(plan);
  Truth truth = machine.run();

  write_bytes(plan.output / "perf.data", machine.file().bytes());
  const std::string json = truth.json();
  write_bytes(plan.output / "truth.json", Bytes(json.begin(), json.end()));
  for (const auto& [recorded, real] : machine.images()) {
    const fs::path copy = (plan.flat ? plan.output : plan.output / "symfs") / recorded.relative_path();
    fs::create_directories(copy.parent_path());
    write_bytes(copy, read_bytes(real));
  }
  return truth;
}

fs::path workload(std::string_view name) { return fs::path(TRACEDEC_WORKLOADS) / name; }

}  // namespace tracedec::generator
