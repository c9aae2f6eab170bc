#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "tracedec/ledger.h"
#include "tracedec/options.h"
#include "tracedec/result.h"
#include "tracedec/stage.h"

namespace tracedec {

/// An opened recording and the stages that its flow goes to. Sessions share nothing with each other.
class Session {
 public:
  /// Opens a file, or standard input for "-". The format is recognised by content.
  static Result<Session> open(const std::string& path, Options options = {});

  /// The bytes must outlive the session.
  static Result<Session> open_memory(std::span<const std::uint8_t> bytes, Options options = {});

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// The stage must outlive `run`. Stages get each batch in the order in which they were added.
  void add_stage(Stage& stage);

  /// Decodes the recording. Damage is no error: it is in the ledger, as gaps.
  Ledger run();

  /// Opaque.
  struct State;
  State& state() { return *state_; }

 private:
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tracedec
