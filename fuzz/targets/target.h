#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/request.h"

namespace tracedec::fuzz {

class Target {
 public:
  virtual ~Target() = default;
  virtual void test(std::string_view input) = 0;
};

/// Each is null if it has no target of that name.
std::unique_ptr<Target> make_stream_target(std::string_view name, const std::filesystem::path& specimens);
std::unique_ptr<Target> make_engines_target(std::string_view name);
std::unique_ptr<Target> make_file_target(std::string_view name, const std::filesystem::path& specimens);

/// For one thread, with the output thrown away. Slow, so keep the result.
cli::Request parse(std::string_view command, const std::vector<std::string>& arguments);

/// Runs a command as the program does, and aborts if its ledger does not balance. `prepare` is called once
/// the input is open.
void run(cli::Request request, const std::function<void()>& prepare = {});

void check_books(const Ledger& ledger);
[[noreturn]] void fail(const std::string& reason);

}  // namespace tracedec::fuzz
