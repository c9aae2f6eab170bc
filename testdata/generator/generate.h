#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "generator/etm_perf_file.h"
#include "generator/pt_encoder.h"
#include "generator/qemu_process.h"
#include "generator/truth.h"

namespace tracedec::generator {

/// A recording to make. Periods are the mean number of instructions between two events; 0 is never.
struct Plan {
  std::vector<Command> programs{};
  std::filesystem::path output{};  ///< A folder.
  PtOptions pt{};                  ///< For x86 programs.
  /// For AArch64 programs. It takes the plan's seed, and per-cpu it always has timestamps and context IDs.
  EtmOptions etm{};
  EtmStorage etm_storage{};

  std::uint64_t interrupt_period = 0;
  std::uint64_t overflow_period = 0;
  std::uint64_t aux_loss_period = 0;

  /// A block's cycles pass before its branch is traced, as on hardware, and not after.
  bool retire_timing = false;

  std::uint32_t cpus = 0;                 ///< With none, the recording is per-thread.
  std::uint64_t switch_period = 100'000;  ///< Per-cpu only.
  bool cpu_wide_switches = false;
  bool timestamps = false;  ///< On the records of a per-thread recording.
  bool pipe = false;

  std::size_t chunk_size = 256 * 1024;
  bool split_packets = false;  ///< End chunks without regard to packets. Intel PT only.

  bool address_lists = false;
  /// Record each image as /NAME and store it beside perf.data, not below symfs/.
  bool flat = false;
  std::uint64_t seed = 1;
};

/// Runs the programs and writes perf.data, truth.json and the images. The same plan gives the same bytes.
Truth generate(const Plan& plan);

/// The path of a program that is built from testdata/workloads.
std::filesystem::path workload(std::string_view name);

}  // namespace tracedec::generator
