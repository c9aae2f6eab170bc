#include "formats/listing/spelling.h"

#include <fmt/core.h>

#include "core/files.h"
#include "core/names.h"
#include "formats/documents/json.h"
#include "formats/documents/readable.h"
#include "formats/text/text.h"

namespace tracedec::listing {

using text::Style;

std::string Spelling::time(std::optional<std::uint64_t> time_ns) const {
  return time_ns && !json ? text::seconds(*time_ns) : number(time_ns);
}

std::string Spelling::address(std::uint64_t value) const {
  if (value == no_address) return unknown();
  return json ? fmt::format(R"("{:#x}")", value) : fmt::format("{:x}", value);
}

std::string Spelling::text(std::string_view value) const {
  if (value.empty()) return unknown();
  return json ? json::quoted(value) : text::printable(value);
}

std::string Spelling::function(std::string_view name) const {
  return json || full_names ? text(name) : text(shortened(name));
}

std::string Spelling::source(std::string_view file, std::uint32_t line) const {
  if (file.empty()) return unknown();
  return text(fmt::format("{}:{}", is_readable() ? file_name(file) : file, line));
}

std::string Spelling::batch_field(Field field, const Batch& batch) const {
  if (is_readable()) {
    std::string shown;
    if (field == Field::time && batch.time_ns) shown = text::seconds(*batch.time_ns) + "  ";
    if (field == Field::comm && !batch.comm.empty()) shown = text::printable(batch.comm) + ' ';
    if (field == Field::tid && batch.tid) shown = fmt::format("{}  ", *batch.tid);
    if (field == Field::cpu && batch.cpu) shown = fmt::format("[{:03}]  ", *batch.cpu);
    return text::styled(shown, Style::faint, color && !shown.empty());
  }
  switch (field) {
    case Field::time: return time(batch.time_ns);
    case Field::cpu: return number(batch.cpu);
    case Field::pid: return number(batch.pid);
    case Field::tid: return number(batch.tid);
    default: return text(batch.comm);
  }
}

std::string Spelling::frame(const Scope& scope, std::string_view file, std::uint32_t line,
                            bool inferred) const {
  const std::string name = function(scope.name);
  if (json) {
    return fmt::format(R"({{"function":{},"file":{},"line":{},"inlined":{}{}}})", name, text(file),
                       number_if(!file.empty(), line), scope.is_inlined(),
                       inferred ? R"(,"inferred":true)" : "");
  }
  if (!is_readable()) return file.empty() ? name : name + '@' + source(file, line);
  std::string notes = file.empty() ? "" : "  " + source(file, line);
  const std::string_view image = scope.function->image;
  const std::string place = image.empty() ? "no mapping" : text::printable(file_name(image));
  notes += fmt::format(" ({}{})", scope.is_inlined() ? "inlined" : place, inferred ? ", inferred" : "");
  return fmt::format("\t{}{}\n", text::styled(name, Style::name, color),
                     text::styled(notes, Style::faint, color));
}

std::string Spelling::frames(const StackPart& part) const {
  std::string list;
  std::string_view file = part.location->file;
  std::uint32_t line = part.location->line;
  std::uint32_t index = 0;
  for (const Scope* scope = part.location->scope; scope != nullptr; scope = scope->parent, ++index) {
    if (index > part.hidden) list += frame_separator();
    if (index >= part.hidden) list += frame(*scope, file, line, part.inferred);
    file = scope->call_file;
    line = scope->call_line;
  }
  return list;
}

std::string Spelling::gap_line(const Gap& gap) const {
  return json ? json::gap_line(gap) : readable::gap_line(gap, color && is_readable());
}

}  // namespace tracedec::listing
