#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tracedec/session.h"

/// The built-in writers, by name: all that the command line needs beyond the installed API.
namespace tracedec::writers {

/// Takes output. Returns false if it failed or wants no more.
using Sink = std::function<bool(std::string_view)>;

struct Style {
  bool json = false;
  bool color = false;
  std::vector<std::string> fields{};  ///< From `field_names`.
};

std::vector<std::string> view_names();
std::vector<std::string> field_names();
std::vector<std::string> protocol_names();

/// The stage for a view from `view_names`; null for the one that lists nothing.
std::unique_ptr<Stage> make_listing(Session& session, std::string_view view, const Style& style, Sink sink);

void write_packets(Session& session, const Style& style, Sink sink);

std::string info(Session& session, const Style& style);

std::string summary_json(const Ledger& ledger);
std::vector<std::string> summary_lines(const Ledger& ledger);

/// Whether there is trace that can be decoded, a sample, or word of trace that was lost.
bool has_events(Session& session);

/// With control characters escaped.
std::string printable(std::string_view text);

}  // namespace tracedec::writers
