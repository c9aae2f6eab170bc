#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "generator/etm_perf_file.h"
#include "generator/pt_perf_file.h"
#include "support/program.h"
#include "toy_code.h"

namespace tracedec::test {

/// For each tid, its addresses in order.
using Flows = std::map<std::uint32_t, std::vector<std::uint64_t>>;

/// Empty if they are the same; else where they first differ.
std::string difference(const Flows& found, const Flows& expected);

/// A traced machine that does as it is told, and writes down what really ran:
///
///     world.switch_to(7);
///     world.map(app, "/app");
///     world.run({app("main"), app("f"), app("main", 1)});
///
/// Each leg's last branch leads to the leg that is run next.
class World {
 public:
  /// On Arm, only header version 2 gives time, and perf 6.1 reads only version 1.
  World(Arch for_arch, generator::PerfSetup setup, int etm_version = 2);

  /// The CPU must be in the kernel.
  void switch_to(std::uint32_t pid, std::optional<std::uint32_t> tid = {}, std::uint32_t cpu = 0);
  /// In a traced kernel: the next leg to run is the new thread's.
  void switch_in_kernel(std::uint32_t pid);

  void run(const std::vector<ToyCode::Place>& legs);
  /// For a record by the present thread. Time passes before and after it.
  generator::Origin now();
  /// Stores the code below the symfs and records its mapping.
  void map(const ToyCode& code, const std::string& path);

  /// The present CPU's, with all that has run written out, or all but the last branch.
  generator::PtEncoder& pt() { return cpus_[cpu_].pt; }
  /// The present CPU's trace since it was last taken, as a buffer would hold it. It is left out of the file.
  generator::Bytes take_trace();

  /// Writes the recording, and returns the arguments that open it.
  std::string save(const std::string& name = "perf.data");

  /// Runs tracedec on the recording, perhaps with a pipeline after it.
  std::string output(const std::string& command, const std::string& rest = "") const;
  /// Asks jq about the summary of a decode.
  std::string summary(const std::string& query, const std::string& options = "") const;
  /// The own instructions of each line: by the recording, and by its counts added to themselves and halved.
  std::pair<std::string, std::string> lines_and_counts(const std::string& options = "") const;
  Flows decoded(const std::string& options = "") const;
  Flows decoded_by_perf() const;

  Arch arch;
  ScratchFolder folder;
  generator::PerfFile file;
  Flows truth;
  std::string arguments;
  std::uint64_t most_rounds = 5;  ///< Of a loop.
  /// Intel PT traces only here, if this is not empty.
  std::pair<std::uint64_t, std::uint64_t> filter{};

 private:
  struct Cpu {
    generator::PtEncoder pt;
    generator::EtmEncoder etm;
    generator::Origin thread{.pid = 0};
    std::optional<generator::Step> pending{};  // It lacks its target.
    std::set<std::uint32_t> started{};
  };

  void run_leg(ToyCode::Place place);
  void execute(generator::Step step);
  void settle(std::uint64_t target);
  void elapse(std::uint64_t cycles);
  std::uint64_t tick() const { return arch == Arch::x86 ? cpus_[cpu_].pt.now() : cpus_[cpu_].etm.now(); }
  generator::Origin stamp() const;
  void store_trace();
  bool is_traced(std::uint64_t address) const;

  generator::PerfSetup setup_;
  generator::EtmStorage storage_;
  std::vector<Cpu> cpus_;
  std::uint32_t cpu_ = 0;
  std::map<std::uint32_t, std::uint32_t> last_cpu_;  // By tid.
  std::uint64_t last_record_ = 0;                    // A tick.
  std::mt19937_64 random_{1};
};

inline constexpr std::array both_archs{Arch::x86, Arch::arm};

}  // namespace tracedec::test
