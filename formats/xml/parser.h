#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/files.h"
#include "core/trace.h"
#include "formats/xml/plain_element.h"

struct XML_ParserStruct;

namespace tracedec::xml {

/// The name of the document's first element, if these first bytes are XML and reach it.
std::string root_of(Bytes head);

class Attributes {
 public:
  explicit Attributes(const char** pairs) : pairs_(pairs) {}

  /// Empty if there is none of that name.
  std::string_view operator[](std::string_view name) const {
    for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
      if (name == pair[0]) return pair[1];
    }
    return {};
  }

  /// Names and values in turn, then null.
  const char** pairs() const { return pairs_; }

 private:
  const char** pairs_;
};

struct Fault {
  std::uint64_t offset = 0;
  std::string cause{};  ///< With its line, if the file was read from its start.
  bool is_cut = false;  ///< All was well until the file ended.
  bool declares_entity = false;
  bool is_over_limit = false;

  GapCause gap_cause() const {
    if (is_over_limit) return GapCause::over_limit;
    return is_cut ? GapCause::file_truncated : GapCause::file_damaged;
  }
};

/// Reads a document a piece at a time. One that declares entities is refused, so none is ever fetched or
/// expanded.
class Parser {
 public:
  Parser() = default;
  /// For a document that is mostly elements of this name. Those that are plain are read without expat.
  explicit Parser(const std::string& record)
      : record_start_('<' + record + '>'), record_end_("</" + record + '>') {}
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  virtual ~Parser() = default;

  /// To the end, a fault or `stop`.
  std::optional<Fault> parse(const File& file) { return parse_from(file, 0, ""); }

  /// Likewise from the middle of a file, as if the tags in `opening` came first.
  std::optional<Fault> parse_from(const File& file, std::uint64_t from, std::string_view opening);

 protected:
  /// The views last for the call.
  virtual void start(std::string_view name, const Attributes& attributes) = 0;
  /// `text` is what followed the last tag.
  virtual void end(std::string_view name, std::string_view text) = 0;

  void stop();
  /// Of the present tag, in the file.
  std::uint64_t offset() const;

 private:
  void set_handlers();
  void exceed(const char* limit);
  bool feed(std::string_view text, bool is_last = false);
  /// Returns how much of the text was used, or 0 to end the parse.
  std::size_t consume(std::string_view text);
  void deliver_plain();

  XML_ParserStruct* parser_ = nullptr;
  std::string record_start_;
  std::string record_end_;
  PlainElement plain_;
  std::optional<std::uint32_t> plain_offset_;  // Of the present tag, in a record that expat does not see.
  std::int64_t fed_bytes_ = 0;
  std::int64_t parsed_bytes_ = 0;  // Of those.
  std::int64_t unfed_bytes_ = 0;   // What an offset in the file has more than one of expat's.
  std::uint64_t unfed_lines_ = 0;
  std::size_t open_elements_ = 0;
  bool is_in_cdata_ = false;
  bool is_plain_document_ = true;  // In UTF-8, and with no DTD.
  std::string text_;
  bool is_stopped_ = false;
  bool declares_entity_ = false;
  const char* exceeded_limit_ = nullptr;
};

}  // namespace tracedec::xml
