#include "formats/xml/parser.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include <expat.h>
#include <fmt/core.h>

namespace tracedec::xml {

namespace {

constexpr std::size_t deepest_element = 1000;
constexpr std::int64_t largest_token = 8 << 20;

/// The size of a byte order mark and the blanks after it, which XML does not allow before its declaration.
std::size_t leading_blanks(std::string_view head) {
  const std::size_t mark = head.starts_with("\xef\xbb\xbf") ? 3 : 0;
  return std::min(head.find_first_not_of(" \t\r\n", mark), head.size());
}

}  // namespace

void Parser::exceed(const char* limit) {
  exceeded_limit_ = limit;
  stop();
}

void Parser::set_handlers() {
  XML_SetUserData(parser_, this);
  XML_SetElementHandler(
      parser_,
      [](void* self, const char* name, const char** attributes) {
        Parser& parser = *static_cast<Parser*>(self);
        parser.text_.clear();
        if (++parser.open_elements_ > deepest_element) parser.exceed("elements are nested too deeply");
        if (!parser.is_stopped_) parser.start(name, Attributes(attributes));
      },
      [](void* self, const char* name) {
        Parser& parser = *static_cast<Parser*>(self);
        --parser.open_elements_;
        if (!parser.is_stopped_) parser.end(name, parser.text_);
        parser.text_.clear();
      });
  XML_SetCharacterDataHandler(parser_, [](void* self, const char* text, int size) {
    Parser& parser = *static_cast<Parser*>(self);
    if (std::ssize(parser.text_.append(text, size)) > largest_token) parser.exceed("a text is too long");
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
  if (XML_Parse(parser_, text.data(), static_cast<int>(text.size()), is_last ? 1 : 0) != XML_STATUS_OK)
    return false;
  // Expat keeps a tag or a comment until it ends.
  parsed_bytes_ = std::max<std::int64_t>(parsed_bytes_, XML_GetCurrentByteIndex(parser_));
  if (fed_bytes_ - parsed_bytes_ > largest_token) exceed("a tag or comment is too long");
  return exceeded_limit_ == nullptr;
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
    if (is_plain_document_ && is_between_elements && plain_.split(record) &&
        open_elements_ + plain_.tags().size() <= deepest_element) {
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
  const bool is_from_start = from == 0;
  const std::size_t head_size = std::min<std::size_t>(piece.size(), is_from_start ? 4096 : 0);
  const std::string_view head(piece.data(),
                              file.read(0, {reinterpret_cast<std::uint8_t*>(piece.data()), head_size}));
  // A shell that saves UTF-16 leaves the declaration saying UTF-8.
  const bool is_utf16 = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  const std::string_view blanks = head.substr(0, leading_blanks(head));
  from += blanks.size();
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> owner(
      XML_ParserCreate(is_utf16 ? "UTF-16" : nullptr), XML_ParserFree);
  parser_ = owner.get();
  is_stopped_ = declares_entity_ = is_in_cdata_ = false;
  is_plain_document_ = true;
  exceeded_limit_ = nullptr;
  fed_bytes_ = parsed_bytes_ = 0;
  open_elements_ = 0;
  unfed_lines_ = std::ranges::count(blanks, '\n');
  unfed_bytes_ = static_cast<std::int64_t>(from - opening.size());
  set_handlers();
  if (!opening.empty()) feed(opening);
  std::size_t size = 0;
  for (std::uint64_t done = from, used = 1; used > 0; done += used) {
    size = file.read(done, {reinterpret_cast<std::uint8_t*>(piece.data()), piece.size()});
    if (size == 0 && feed("", true)) return std::nullopt;
    used = size > 0 ? consume({piece.data(), size}) : 0;
  }
  if (is_stopped_ && !declares_entity_ && exceeded_limit_ == nullptr) return std::nullopt;
  const char* cause = declares_entity_ ? "entities are not read" : XML_ErrorString(XML_GetErrorCode(parser_));
  if (exceeded_limit_ != nullptr) cause = exceeded_limit_;
  const std::string line =
      is_from_start ? fmt::format("line {}: ", XML_GetCurrentLineNumber(parser_) + unfed_lines_) : "";
  return Fault{offset(), line + cause, size == 0, declares_entity_, exceeded_limit_ != nullptr};
}

void Parser::stop() {
  is_stopped_ = true;
  XML_StopParser(parser_, XML_FALSE);
}

std::uint64_t Parser::offset() const {
  if (plain_offset_) return unfed_bytes_ + fed_bytes_ + *plain_offset_;
  return unfed_bytes_ + std::max<std::int64_t>(XML_GetCurrentByteIndex(parser_), parsed_bytes_);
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
