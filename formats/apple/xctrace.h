#pragma once

#include <set>
#include <string>

#include "core/recording.h"
#include "tracedec/options.h"

/// Apple's xctrace, which exports the tables of a .trace bundle.
namespace tracedec::apple {

/// The tables that make one recording.
struct TableChoice {
  std::string_view instrument{};
  std::vector<std::string_view> schemas{};
};

/// All that tracedec can read of a run with these tables, the most detailed first.
std::vector<TableChoice> choices_among(const std::set<std::string>& schemas);

/// For a shell on a Mac, in the folder that holds the bundle. Without schemas, it lists the tables.
std::string export_command(const std::string& bundle, std::uint64_t run, const TableChoice& choice);

std::string note_on_runs(std::size_t count, std::uint64_t taken);

/// Runs `xcrun xctrace export` from PATH on the last run that has a known table, and reads the result.
Result<Recording> read_through_xctrace(const std::string& bundle, const Options& options);

}  // namespace tracedec::apple
