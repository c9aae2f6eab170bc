#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <vector>

#include "generator/generate.h"
#include "generator/guest.h"
#include "generator/perf_file.h"
#include "generator/tracer.h"

namespace tracedec::generator {

/// Plays the kernel and `perf record`: schedules the programs, interrupts them, loses trace and keeps time.
class Machine {
 public:
  explicit Machine(const Plan& plan);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  Truth run();

  const PerfFile& file() const { return file_; }
  /// For each recorded path, the real one.
  const std::map<std::filesystem::path, std::filesystem::path>& images() const { return images_; }

 private:
  struct Thread {
    Thread(const Command& command, std::uint32_t tid, std::uint64_t seed);
    std::uint32_t tid() const { return log.truth().tid; }
    std::uint64_t executed() const { return log.truth().instructions; }

    std::filesystem::path program;
    Guest guest;
    ThreadLog log;
    std::optional<Stretch> upcoming = guest.next();
    std::size_t recorded_mappings = 0;
    std::uint32_t buffer = 0;
    std::set<std::uint32_t> buffers_used;
    std::uint64_t ready_at = clock::first_tick;  ///< A tick.

    // Counts of executed instructions.
    std::uint64_t interrupt_at = 0;
    std::uint64_t overflow_at = 0;
    std::uint64_t aux_loss_at = 0;
    std::uint64_t recover_at = 0;
  };

  Thread* next_to_run();
  void switch_in(Thread& thread);
  void run_slice(Thread& thread);
  void switch_out(Thread& thread);
  void finish_round_if_in_order();

  void execute(Thread& thread, const Stretch& stretch);
  void interrupt(Thread& thread);
  void record_mappings(Thread& thread);
  void lose_or_recover(Thread& thread, Branch last_branch);
  void begin_loss(Thread& thread, LossKind kind);
  void recover(Thread& thread);
  void drain_if_full(Thread& thread);

  std::uint64_t after_period(const Thread& thread, std::uint64_t period);
  std::filesystem::path recorded_path(const Thread& thread, const std::filesystem::path& file) const;
  Tracer& tracer(const Thread& thread) { return *tracers_[thread.buffer]; }
  Origin origin(const Thread& thread);
  Origin idle_origin(std::uint32_t cpu);
  bool per_cpu() const { return plan_.cpus > 0; }

  const Plan& plan_;
  std::mt19937_64 random_;
  bool arm_;
  PerfFile file_;
  std::vector<std::unique_ptr<Tracer>> tracers_;  ///< One for each buffer.
  std::list<Thread> threads_;
  std::map<std::filesystem::path, std::filesystem::path> images_;
  std::uint64_t last_round_end_ = clock::first_tick;
};

}  // namespace tracedec::generator
