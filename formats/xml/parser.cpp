#include "formats/xml/parser.h"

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
        if (!parser.is_stopped_) parser.start(name, Attributes(attributes));
      },
      [](void* self, const char* name) {
        Parser& parser = *static_cast<Parser*>(self);
        if (!parser.is_stopped_) parser.end(name, parser.text_);
        parser.text_.clear();
      });
  XML_SetCharacterDataHandler(parser_, [](void* self, const char* text, int size) {
    static_cast<Parser*>(self)->text_.append(text, size);
  });
  XML_SetEntityDeclHandler(parser_, [](void* self, auto...) {
    static_cast<Parser*>(self)->declares_entity_ = true;
    static_cast<Parser*>(self)->stop();
  });
}

std::optional<Fault> Parser::parse_from(const File& file, std::uint64_t from, std::string_view opening) {
  constexpr int piece = 256 * 1024;
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> owner(XML_ParserCreate(nullptr),
                                                                           XML_ParserFree);
  parser_ = owner.get();
  is_stopped_ = declares_entity_ = false;
  set_handlers();
  first_offset_ = static_cast<std::int64_t>(from - opening.size());
  if (!opening.empty()) XML_Parse(parser_, opening.data(), static_cast<int>(opening.size()), 0);
  std::size_t size = 0;
  for (std::uint64_t done = from;; done += size) {
    auto* buffer = static_cast<std::uint8_t*>(XML_GetBuffer(parser_, piece));
    if (buffer == nullptr) break;
    size = file.read(done, {buffer, piece});
    if (XML_ParseBuffer(parser_, static_cast<int>(size), size == 0 ? 1 : 0) != XML_STATUS_OK) break;
    if (size == 0) return std::nullopt;
  }
  if (is_stopped_ && !declares_entity_) return std::nullopt;
  const char* cause = declares_entity_ ? "entities are not read" : XML_ErrorString(XML_GetErrorCode(parser_));
  const std::string line = from == 0 ? fmt::format("line {}: ", XML_GetCurrentLineNumber(parser_)) : "";
  return Fault{offset(), line + cause, size == 0, declares_entity_};
}

void Parser::stop() {
  is_stopped_ = true;
  XML_StopParser(parser_, XML_FALSE);
}

std::uint64_t Parser::offset() const {
  return first_offset_ + std::max<XML_Index>(XML_GetCurrentByteIndex(parser_), 0);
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
