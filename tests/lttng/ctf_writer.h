#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/files.h"

namespace tracedec::test {

/// Writes a trace in LTTng's layout, with text metadata. Each event takes `step_ns`.
class CtfWriter {
 public:
  struct Setup {
    bool has_contexts = true;
    bool is_fast = false;
    bool is_big_endian = false;
    char uuid = 1;
    std::string environment = R"(domain = "ust"; hostname = "box";)";
  };

  static constexpr std::uint64_t origin_ns = 1'700'000'000'000'000'000;
  static constexpr std::size_t header_size = 84;

  /// Where `play` has a function.
  static constexpr std::uint64_t address_of(char name) {
    return 0x10000 + 0x100 * static_cast<std::uint64_t>(name - 'a');
  }

  CtfWriter() = default;
  explicit CtfWriter(Setup setup) : setup_(std::move(setup)) {}

  /// Who writes the events that follow.
  CtfWriter& on(int cpu, int tid, int pid = 10, const std::string& comm = "app");

  /// "+b@a1" enters b from the first call site in a, and "-b@a1" leaves it. With no site, it is in no
  /// function.
  CtfWriter& play(std::string_view script);
  CtfWriter& call(bool is_entry, std::uint64_t function, std::uint64_t site);
  CtfWriter& dump_start();
  /// `event` is such as "lib:load". The build id is in hex.
  CtfWriter& image(const std::string& event, std::uint64_t base, const std::string& path = "",
                   const std::string& build_id = "", bool is_pic = true);
  CtfWriter& other_event();

  /// Ends the CPU's packet one step from now, as the next event begins another.
  CtfWriter& end_packet(std::uint64_t discarded_events = 0);
  CtfWriter& drop_packet();

  /// Each CPU's packets in `[first, end)`. Returns the trace's folder.
  std::filesystem::path save(const ScratchFolder& folder, const std::string& name = "ust/uid/0/64-bit",
                             std::size_t first = 0, std::size_t end = SIZE_MAX);

  std::uint64_t time_ns = 1'000'000;  ///< Of the last event, from `origin_ns`.
  std::uint64_t step_ns = 10'000;

 private:
  struct Stream {
    std::vector<std::string> packets{};
    std::string events{};
    std::uint64_t begin_ns = 0;
    std::uint64_t discarded = 0;
  };

  std::string number(std::uint64_t value, std::size_t size = 8) const;
  CtfWriter& add(const std::string& name, const std::string& payload);
  std::string metadata() const;

  Setup setup_{};
  std::map<int, Stream> streams_;
  int cpu_ = 0;
  int tid_ = 10;
  int pid_ = 10;
  std::string comm_ = "app";
};

}  // namespace tracedec::test
