#pragma once

#include <cstdint>
#include <vector>

#include <doctest/doctest.h>

#include "tracedec/session.h"

namespace tracedec::test {

/// Keeps every block execution of a run with its shares, and checks that the books balance.
struct ShareRecorder final : Stage {
  struct Execution {
    std::int32_t tid = -1;
    std::uint64_t ip = 0;
    std::uint64_t last_ip = 0;
    std::uint64_t cycles = 0;
    std::uint64_t duration_ns = 0;
    bool calls = false;

    bool operator==(const Execution&) const = default;
  };

  explicit ShareRecorder(Result<Session> session) {
    if (!session) FAIL(session.error().message);
    session->add_stage(*this);
    ledger = session->run();
    counts = ledger.cycles.value_or(CycleCounts());
    CHECK(counts.attributed == sum(&Execution::cycles));
    CHECK(counts.attributed + counts.unattributed == counts.total);
  }

  bool needs_cycles() const override { return true; }
  bool needs_durations() const override { return true; }

  bool consume(const Batch& batch) override {
    REQUIRE((batch.cycles.empty() || batch.cycles.size() == batch.blocks.size()));
    REQUIRE((batch.durations.empty() || batch.durations.size() == batch.blocks.size()));
    has_durations = has_durations || !batch.durations.empty();
    for (std::size_t i = 0; i < batch.blocks.size(); ++i) {
      const Block& block = batch.block(batch.blocks[i]);
      const std::uint64_t ip = batch.address(batch.blocks[i]);
      executions.push_back({batch.tid.value_or(-1), ip, ip + block.size - block.lengths.back(),
                            batch.cycles.empty() ? 0 : batch.cycles[i],
                            batch.durations.empty() ? 0 : batch.durations[i], block.branch == Branch::call});
    }
    return true;
  }

  std::uint64_t sum(std::uint64_t Execution::* share) const {
    std::uint64_t total = 0;
    for (const Execution& execution : executions) total += execution.*share;
    return total;
  }

  std::vector<Execution> executions;
  bool has_durations = false;
  Ledger ledger;
  CycleCounts counts;
};

}  // namespace tracedec::test
