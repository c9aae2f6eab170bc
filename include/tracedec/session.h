#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tracedec/ledger.h"
#include "tracedec/options.h"
#include "tracedec/result.h"
#include "tracedec/stage.h"

namespace tracedec {

struct SessionState;

/// An opened recording. One thread at a time may use it; sessions share nothing with each other.
class Session {
 public:
  /// Opens a file or folder, or standard input for "-". The format is recognised by content.
  TRACEDEC_API static Result<Session> open(const std::string& path, Options options = {});

  /// The bytes must outlive the session.
  TRACEDEC_API static Result<Session> open_memory(std::span<const std::uint8_t> bytes, Options options = {});

  TRACEDEC_API Session(Session&&) noexcept;
  TRACEDEC_API Session& operator=(Session&&) noexcept;
  TRACEDEC_API ~Session();

  /// For the next `run` or `write`, which the stage must outlive. Stages get each batch in the order in which
  /// they were added.
  TRACEDEC_API void add_stage(Stage& stage);

  /// Decodes the recording from its start. Damage is no error: it is in the ledger, as gaps.
  TRACEDEC_API Ledger run();

  /// With one more stage, which returns false to end the run.
  TRACEDEC_API Ledger run(const std::function<bool(const Batch&)>& consume);

  /// Decodes it into a format of `tracedec export`, such as "folded", or a `CustomWriter`'s. The sink may be
  /// called on another thread.
  TRACEDEC_API Result<Ledger> write(std::string_view format, const Sink& sink);

 private:
  explicit Session(std::unique_ptr<SessionState> state);
  friend SessionState& state_of(Session& session);

  std::unique_ptr<SessionState> state_;
};

}  // namespace tracedec
