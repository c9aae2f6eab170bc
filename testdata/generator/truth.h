#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generator/guest.h"

namespace tracedec::generator {

enum class LossKind : std::uint8_t { overflow, aux_lost };

/// Instructions that ran while no trace was written.
struct Loss {
  LossKind kind = LossKind::overflow;
  std::uint64_t first = 0;  ///< How many instructions the thread had executed before.
  std::uint64_t instructions = 0;
  /// How many of them follow from the code alone. A decoder may list that many, and no more.
  std::uint64_t deducible = 0;
  std::uint64_t last_ip = 0;
  std::optional<std::uint64_t> resume_ip{};  ///< None if the thread ended first.
};

struct ThreadTruth {
  std::uint32_t tid = 0;
  std::string comm{};
  int exit_status = 0;
  std::uint64_t instructions = 0;    ///< Lost ones included, as in all counts.
  std::uint64_t taken_branches = 0;  ///< From user code to user code.
  std::uint64_t system_calls = 0;
  std::uint64_t interrupts = 0;
  std::uint64_t cycles = 0;  ///< In user mode.
  std::vector<Loss> losses{};
  /// With address lists, and not in the JSON: of the blocks outside losses, by their last address.
  std::map<std::uint64_t, std::uint64_t> cycles_by_block{};
};

/// What really ran.
struct Truth {
  std::vector<ThreadTruth> threads{};
  std::uint64_t trace_bytes = 0;  ///< Without the padding of chunks.
  std::uint64_t aux_records = 0;
  std::uint64_t cycles_in_packets = 0;  ///< Not in the JSON.

  std::uint64_t total(std::uint64_t ThreadTruth::* count) const;
  std::string json() const;
};

/// The file name of a thread's address list.
std::string address_list_name(std::uint32_t tid);

/// Keeps the truth of one thread as it runs.
class ThreadLog {
 public:
  ThreadLog(std::uint32_t tid, std::string comm) : truth_{.tid = tid, .comm = std::move(comm)} {}

  void list_addresses_in(const std::filesystem::path& folder);

  void ran(const Stretch& stretch, std::uint64_t cycles);
  void interrupted() { ++truth_.interrupts; }
  void exited(int status);

  void begin_loss(LossKind kind);
  void end_loss() { state_ = State::resuming; }
  bool in_loss() const { return state_ == State::deducible_loss || state_ == State::loss; }
  /// Whether the lost instructions have reached a branch that a decoder cannot follow.
  bool loss_is_real() const { return state_ == State::loss; }

  const ThreadTruth& truth() const { return truth_; }

 private:
  enum class State : std::uint8_t { traced, deducible_loss, loss, resuming };

  void follow_loss(const Stretch& stretch);

  ThreadTruth truth_;
  State state_ = State::traced;
  std::uint64_t last_ip_ = 0;
  std::optional<std::ofstream> address_list_;
};

}  // namespace tracedec::generator
