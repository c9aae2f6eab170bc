#include "formats/xml/parser.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include <expat.h>
#include <fmt/core.h>

namespace tracedec::xml {

void Parser::set_handlers() {
  XML_SetUserData(parser_, this);
  XML_SetElementHandler(
      parser_,
      [](void* self, const char* name, const char** attributes) {
        Parser& parser = *static_cast<Parser*>(self);
        parser.text_.clear();
        ++parser.open_elements_;
        if (!parser.is_stopped_) parser.start(name, Attributes(attributes));
      },
      [](void* self, const char* name) {
        Parser& parser = *static_cast<Parser*>(self);
        --parser.open_elements_;
        if (!parser.is_stopped_) parser.end(name, parser.text_);
        parser.text_.clear();
      });
  XML_SetCharacterDataHandler(parser_, [](void* self, const char* text, int size) {
    static_cast<Parser*>(self)->text_.append(text, size);
  });
  XML_SetCdataSectionHandler(
      parser_, [](void* self) { static_cast<Parser*>(self)->is_in_cdata_ = true; },
      [](void* self) { static_cast<Parser*>(self)->is_in_cdata_ = false; });
  XML_SetXmlDeclHandler(parser_,
                        [](void* self, const char* /*version*/, const char* encoding, int /*standalone*/) {
                          static_cast<Parser*>(self)->is_plain_document_ =
                              encoding == nullptr || strcasecmp(encoding, "utf-8") == 0;
                        });
  XML_SetStartDoctypeDeclHandler(
      parser_, [](void* self, auto...) { static_cast<Parser*>(self)->is_plain_document_ = false; });
  XML_SetEntityDeclHandler(parser_, [](void* self, auto...) {
    static_cast<Parser*>(self)->declares_entity_ = true;
    static_cast<Parser*>(self)->stop();
  });
}

bool Parser::feed(std::string_view text, bool is_last) {
  fed_bytes_ += std::ssize(text);
  return XML_Parse(parser_, text.data(), static_cast<int>(text.size()), is_last ? 1 : 0) == XML_STATUS_OK;
}

void Parser::deliver_plain() {
  for (const PlainElement::Tag& tag : plain_.tags()) {
    plain_offset_ = tag.offset;
    if (tag.starts && !is_stopped_) start(tag.name, Attributes(plain_.attributes_of(tag)));
    if (tag.ends && !is_stopped_) end(tag.name, tag.starts ? std::string_view() : tag.text);
  }
  plain_offset_.reset();
  text_.clear();
}

std::size_t Parser::consume(std::string_view text) {
  const auto find = [&](const std::string& tag, std::size_t from) {
    const void* found =
        tag.empty() ? nullptr : memmem(text.data() + from, text.size() - from, tag.data(), tag.size());
    return found != nullptr ? static_cast<std::size_t>(static_cast<const char*>(found) - text.data())
                            : text.size();
  };
  for (std::size_t at = 0;;) {
    const std::size_t first = find(record_start_, at);
    const std::size_t last = find(record_end_, first);
    if (last == text.size()) {
      // A record that this piece cuts begins the next.
      const std::size_t used = first > 0 ? first : text.size();
      return feed(text.substr(at, used - at)) ? used : 0;
    }
    if (first > at && !feed(text.substr(at, first - at))) return 0;
    at = last + record_end_.size();
    const std::string_view record = text.substr(first, at - first);
    // Expat has bytes left over if it is within a comment or the like.
    const bool is_between_elements =
        open_elements_ > 0 && !is_in_cdata_ && XML_GetCurrentByteIndex(parser_) == fed_bytes_;
    if (is_plain_document_ && is_between_elements && plain_.split(record)) {
      deliver_plain();
      if (is_stopped_) return 0;
      unfed_bytes_ += std::ssize(record);
      if (record.find('\n') != std::string_view::npos) unfed_lines_ += std::ranges::count(record, '\n');
    } else if (!feed(record)) {
      return 0;
    }
  }
}

std::optional<Fault> Parser::parse_from(const File& file, std::uint64_t from, std::string_view opening) {
  std::vector<char> piece(std::min<std::uint64_t>(file.size(), 64 * 1024));
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> owner(XML_ParserCreate(nullptr),
                                                                           XML_ParserFree);
  parser_ = owner.get();
  is_stopped_ = declares_entity_ = is_in_cdata_ = false;
  is_plain_document_ = true;
  fed_bytes_ = 0;
  unfed_lines_ = open_elements_ = 0;
  unfed_bytes_ = static_cast<std::int64_t>(from - opening.size());
  set_handlers();
  if (!opening.empty()) feed(opening);
  std::size_t size = 0;
  for (std::uint64_t done = from, used = 1; used > 0; done += used) {
    size = file.read(done, {reinterpret_cast<std::uint8_t*>(piece.data()), piece.size()});
    if (size == 0 && feed("", true)) return std::nullopt;
    used = size > 0 ? consume({piece.data(), size}) : 0;
  }
  if (is_stopped_ && !declares_entity_) return std::nullopt;
  const char* cause = declares_entity_ ? "entities are not read" : XML_ErrorString(XML_GetErrorCode(parser_));
  const std::string line =
      from == 0 ? fmt::format("line {}: ", XML_GetCurrentLineNumber(parser_) + unfed_lines_) : "";
  return Fault{offset(), line + cause, size == 0, declares_entity_};
}

void Parser::stop() {
  is_stopped_ = true;
  XML_StopParser(parser_, XML_FALSE);
}

std::uint64_t Parser::offset() const {
  if (plain_offset_) return unfed_bytes_ + fed_bytes_ + *plain_offset_;
  return unfed_bytes_ + std::max<XML_Index>(XML_GetCurrentByteIndex(parser_), 0);
}

std::string root_of(Bytes head) {
  struct RootFinder final : Parser {
    void start(std::string_view name, const Attributes& /*attributes*/) override {
      root = name;
      stop();
    }
    void end(std::string_view /*name*/, std::string_view /*text*/) override {}
    std::string root;
  } finder;
  finder.parse(*borrow_memory(head));
  return finder.root;
}

}  // namespace tracedec::xml
