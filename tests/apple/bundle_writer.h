#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tracedec::test {

/// What goes into one run of a .trace bundle. There is one process, of pid 77.
struct BundlePlan {
  struct Symbol {
    std::string name;  ///< As in a symbol table.
    std::uint32_t offset;
    std::uint32_t size;
    std::uint32_t line = 0;  ///< In code.c.
  };
  struct Image {
    std::string path;
    std::string uuid;  ///< Lower-case hex.
    std::uint64_t load_address;
    std::vector<Symbol> symbols{};
    std::uint64_t unloaded_ns = 0;
    bool in_shared_cache = false;
  };
  struct Sample {
    std::uint64_t time_ns;
    std::vector<std::uint64_t> stack;  ///< The program counter, and then return addresses.
    std::uint32_t tid = 501;           ///< 501 is called "worker".
    std::uint32_t core = 0;
  };
  /// By the Instruments that writes it.
  enum class Shape : std::uint8_t { version_10, unbiased, version_16, tagged };

  Shape shape = Shape::version_16;
  std::vector<Image> images{};
  std::vector<Sample> samples{};  ///< Each weighs a millisecond.
  std::vector<std::string> schemas{"time-sample", "time-profile"};
  int run = 1;
  bool compressed = true;
};

/// Adds a run to the bundle, which then has the symbols of that run only. Returns the path as an argument.
std::string write_bundle(const std::filesystem::path& bundle, const BundlePlan& plan);

}  // namespace tracedec::test
