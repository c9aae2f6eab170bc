#include "formats/lttng/metadata.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <vector>

#include "formats/text/saved_text.h"

namespace tracedec::lttng {
namespace {

constexpr std::uint32_t packet_magic = 0x75d11d57;
constexpr std::size_t packet_header_size = 37;
constexpr std::size_t content_size_at = 24;
constexpr std::size_t packet_size_at = 28;
constexpr std::size_t largest_metadata = 256 << 20;
constexpr std::size_t largest_field = 4096;

using Tokens = std::span<const std::string_view>;

bool is_packet(Bytes bytes, bool is_big_endian) {
  return bytes.size() >= 4 && number_in(bytes.first(4), is_big_endian) == packet_magic;
}

std::string text_of(Bytes bytes) {
  const bool is_big_endian = is_packet(bytes, true);
  if (!is_packet(bytes, is_big_endian)) {
    std::string saved = text::saved_text(bytes);
    return saved.erase(0, saved.find_first_not_of(" \t\n"));
  }
  std::string text;
  while (bytes.size() >= packet_header_size && is_packet(bytes, is_big_endian)) {
    const auto size_at = [&](std::size_t at) {
      return std::clamp(number_in(bytes.subspan(at, 4), is_big_endian) / 8, packet_header_size, bytes.size());
    };
    const Bytes content = bytes.first(size_at(content_size_at)).subspan(packet_header_size);
    text.append(content.begin(), content.end());
    bytes = bytes.subspan(size_at(packet_size_at));
  }
  return text;
}

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }

std::size_t token_size(std::string_view text) {
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
  if (text.starts_with("//")) return text.find('\n');
  std::size_t size = 1;
  if (text[0] == '"') {
    while (size < text.size() && text[size] != '"') size += text[size] == '\\' ? 2U : 1U;
    return size + 1;
  }
  while (is_in_word(text[0]) && size < text.size() && is_in_word(text[size])) ++size;
  return size;
}

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_size(text));
    text.remove_prefix(token.size());
    if (token[0] != '/' && std::isspace(static_cast<unsigned char>(token[0])) == 0) tokens.push_back(token);
  }
  return tokens;
}

/// What follows the first run of such tokens.
Tokens after(Tokens tokens, const std::vector<std::string_view>& wanted) {
  return {std::ranges::search(tokens, wanted).end(), tokens.end()};
}

/// Those up to the brace that closes the block, without their semicolons.
std::vector<Tokens> statements_of(Tokens block) {
  std::vector<Tokens> statements;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < block.size() && depth >= 0; ++i) {
    if (block[i] == "{") ++depth;
    if (block[i] == "}") --depth;
    if (block[i] != ";" || depth != 0) continue;
    statements.push_back(block.subspan(start, i - start));
    start = i + 1;
  }
  return statements;
}

std::size_t first_number(Tokens tokens) {
  return tokens.empty() ? 0 : std::strtoull(std::string(tokens[0]).c_str(), nullptr, 0);
}

Tokens definition_of(Tokens type, Tokens all) {
  if (type.empty() || type[0] == "integer") return type;
  for (const Tokens statement : statements_of(all)) {
    if (std::ranges::equal(after(statement, {"}", ":", "="}), type)) return statement;
  }
  return {};
}

/// False unless the structure holds only integers of whole bytes, and arrays of them.
bool add_fields(std::string_view structure, Tokens all, Metadata& metadata) {
  Tokens body = after(all, {structure, ":", "=", "struct"});
  if (body.empty()) return true;
  body = body[0] == "{" ? body.subspan(1) : after(all, {"struct", body[0], "{"});
  for (Tokens member : statements_of(body)) {
    const bool is_array = member.size() > 3 && member.back() == "]";
    const std::size_t count = is_array ? first_number(member.last(2)) : 1;
    if (is_array) member = member.first(member.size() - 3);
    if (member.empty()) return false;
    const Tokens type = definition_of(member.first(member.size() - 1), all);
    const std::size_t bits = first_number(after(type, {"size", "="}));
    const std::size_t alignment = std::max<std::size_t>(first_number(after(type, {"align", "="})) / 8, 1);
    if (bits == 0 || bits % 8 != 0 || bits > 64 || std::max(count, alignment) > largest_field) return false;
    std::string_view name = member.back();
    if (name.starts_with('_')) name.remove_prefix(1);
    const std::size_t offset = (metadata.header_size + alignment - 1) / alignment * alignment;
    metadata.fields[std::string(name)] = {offset, count * bits / 8};
    metadata.header_size = offset + count * bits / 8;
  }
  return true;
}

std::string unquoted(std::string_view token) {
  return std::string(token.size() >= 2 && token[0] == '"' ? token.substr(1, token.size() - 2) : token);
}

std::string bytes_of_uuid(std::string digits) {
  std::erase(digits, '-');
  std::string bytes;
  for (std::size_t i = 0; i + 1 < digits.size(); i += 2)
    bytes += static_cast<char>(std::strtoul(digits.substr(i, 2).c_str(), nullptr, 16));
  return bytes;
}

}  // namespace

std::uint64_t number_in(Bytes bytes, bool is_big_endian) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    number = number << 8 | bytes[is_big_endian ? i : bytes.size() - 1 - i];
  return number;
}

Metadata::Field Metadata::field(std::string_view name) const {
  const auto found = fields.find(name);
  return found != fields.end() ? found->second : Field{};
}

std::string Metadata::setting(std::string_view name) const {
  const auto found = environment.find(name);
  return found != environment.end() ? found->second : "";
}

bool is_metadata(Bytes head) {
  return is_packet(head, false) || is_packet(head, true) || text_of(head).starts_with("/* CTF 1.");
}

Result<Metadata> read_metadata(const std::string& path) {
  const auto file = open_regular_file(path);
  if (!file) return Error{"cannot be opened; check its permissions"};
  std::vector<std::uint8_t> bytes(std::min((*file)->size(), largest_metadata));
  bytes.resize((*file)->read(0, bytes));
  Metadata metadata{.text = text_of(bytes)};
  if (metadata.text.starts_with('\x1e')) return Error{"is CTF 2, and only CTF 1.8 is read; record in that"};

  const std::vector<std::string_view> tokens = tokens_of(metadata.text);
  for (const Tokens entry : statements_of(after(tokens, {"env", "{"}))) {
    if (entry.size() == 3) metadata.environment[std::string(entry[0])] = unquoted(entry[2]);
  }
  for (const Tokens entry : statements_of(after(tokens, {"trace", "{"}))) {
    if (entry.size() != 3) continue;
    if (entry[0] == "uuid") metadata.uuid = bytes_of_uuid(unquoted(entry[2]));
    if (entry[0] == "byte_order") metadata.is_big_endian = entry[2] != "le";
  }
  if (!add_fields("packet.header", tokens, metadata) || !add_fields("packet.context", tokens, metadata) ||
      metadata.field("packet_size").size == 0)
    return Error{"is cut short, damaged, or not of packets like LTTng's; copy or record the trace again"};
  return metadata;
}

}  // namespace tracedec::lttng
