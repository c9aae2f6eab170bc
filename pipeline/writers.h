#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tracedec/session.h"

/// The built-in writers that need no decoding.
namespace tracedec::writers {

struct Style {
  bool json = false;
  bool color = false;
  bool full_names = false;
  std::vector<std::string> fields{};  ///< From `field_names`.
};

std::vector<std::string> field_names();
std::vector<std::string> protocol_names();

/// False if the recording is of a kind that has none.
bool write_packets(Session& session, const Style& style, Sink sink);

std::string info(Session& session, const Style& style);

std::string summary_json(const Ledger& ledger);
std::vector<std::string> summary_lines(const Ledger& ledger);

/// Whether there is trace that can be decoded, a sample, or word of trace that was lost.
bool has_events(Session& session);

/// With control characters escaped.
std::string printable(std::string_view text);

}  // namespace tracedec::writers
