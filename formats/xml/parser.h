#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/files.h"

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
};

/// Reads a document a piece at a time. One that declares entities is refused, so none is ever fetched or
/// expanded.
class Parser {
 public:
  Parser() = default;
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

  XML_ParserStruct* parser_ = nullptr;
  std::int64_t first_offset_ = 0;
  std::string text_;
  bool is_stopped_ = false;
  bool declares_entity_ = false;
};

}  // namespace tracedec::xml
