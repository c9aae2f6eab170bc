// Counts the instructions that each function ran: count-functions [RECORDING]

#include <iostream>
#include <map>

#include <tracedec/session.h>

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  auto session = tracedec::Session::open(argc > 1 ? argv[1] : "perf.data");
  if (!session) {
    std::cerr << session.error().message << '\n';
    return 1;
  }
  std::map<std::string_view, std::uint64_t> counts;
  const tracedec::Ledger ledger = session->run([&](const tracedec::Batch& batch) {
    for (const tracedec::BlockId id : batch.blocks)
      counts[batch.function(id)] += batch.block(id).lengths.size();
    return true;
  });
  for (const auto& [function, count] : counts) std::cout << count << '\t' << function << '\n';
  return ledger.gaps.empty() ? 0 : 3;
}
