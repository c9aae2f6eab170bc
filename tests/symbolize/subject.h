#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/files.h"
#include "support/text.h"
#include "symbolize/program.h"

namespace tracedec::test {

using Addresses = std::vector<std::uint64_t>;

/// An ELF file, asked about by link-time address.
class Subject {
 public:
  explicit Subject(const std::string& file, SearchPaths paths = {});

  Program& program() { return *program_; }
  std::uint64_t offset_of(std::uint64_t address) const;
  const Function& function(std::uint64_t address) { return program_->function_at(0, offset_of(address)); }
  const Location& locate(std::uint64_t address) { return program_->locate(0, offset_of(address)); }

  /// Files, lines and inlined names, innermost first.
  std::string chain(std::uint64_t address);

 private:
  std::unique_ptr<Program> program_;
};

/// Runs a command in a folder, and gives its output.
std::string run_in(const ScratchFolder& folder, const std::string& command);

/// As nm lists them.
struct ListedSymbols {
  explicit ListedSymbols(const std::string& file);

  /// The one symbol of that name.
  std::uint64_t operator[](const std::string& name) const;

  std::map<std::string, Addresses> addresses;
};

/// As llvm-objdump finds them. Padding is left out, since elfutils gives it to the function before.
Addresses instruction_addresses(const std::string& file);

enum class Judge : std::uint8_t { llvm, elfutils };

/// The judge's answers in the form of `Subject::chain`.
std::vector<std::string> judged_chains(Judge judge, const std::string& file, const Addresses& addresses);

/// Checks each chain, and that more than `inlined` of them have inlined frames and there is no warning.
void check_chains(Subject& subject, const Addresses& addresses, const std::vector<std::string>& expected,
                  int inlined);

/// Writes one.cpp, two.cpp and both.h: a small program with most of what makes naming hard.
void write_sample(const ScratchFolder& folder);

}  // namespace tracedec::test
