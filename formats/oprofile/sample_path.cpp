#include "formats/oprofile/sample_path.h"

#include "formats/oprofile/number.h"

namespace tracedec::oprofile {
namespace {

using Code = SamplePath::Code;

/// Takes what follows the last separator off the text.
std::string_view cut_last(std::string_view& text, std::string_view separator) {
  const std::size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return {};
  const std::string_view last = text.substr(at + separator.size());
  text = text.substr(0, at);
  return last;
}

std::optional<Code> parse_code(std::string_view text) {
  constexpr std::string_view anonymous = "{anon:";
  const std::string_view mark = text.substr(0, text.find("}/") + 1);
  std::string_view name = text.substr(mark.size());
  if (name == "/no-vmlinux") return Code{Code::Kind::unplaced_kernel};
  if (mark == "{root}")
    return Code{name == "/proc/kallsyms" ? Code::Kind::kernel : Code::Kind::file, std::string(name)};
  if (mark == "{kern}") return Code{Code::Kind::module, std::string(name.substr(1)) + ".ko"};
  if (mark != "{anon}" && !mark.starts_with(anonymous)) return std::nullopt;
  cut_last(name, ".");
  const std::string kind(
      mark == "{anon}" ? "anon" : mark.substr(anonymous.size(), mark.size() - anonymous.size() - 1));
  return Code{Code::Kind::anonymous, kind.starts_with('[') ? kind : '[' + kind + ']',
              number_in(cut_last(name, ".")).value_or(0)};
}

}  // namespace

std::optional<SamplePath> parse_sample_path(const std::string& path) {
  std::string_view rest = path;
  std::string_view event = cut_last(rest, "/");
  SamplePath parsed;
  for (std::int32_t* id : {&parsed.cpu, &parsed.tid, &parsed.pid}) {
    const std::string_view word = cut_last(event, ".");
    const auto number = number_in(word);
    if (!number && word != "all") return std::nullopt;
    *id = number ? static_cast<std::int32_t>(*number) : unknown_id;
  }
  const auto unit_mask = number_in(cut_last(event, "."));
  const auto period = number_in(cut_last(event, "."));

  const std::string_view callee = cut_last(rest, "/{cg}/");
  const std::string_view dependency = cut_last(rest, "/{dep}/");
  const auto program = parse_code(rest);
  const auto image = dependency.empty() ? program : parse_code(dependency);
  if (!callee.empty()) parsed.callee = parse_code(callee);
  if (!unit_mask || !period || !program || !image || (!callee.empty() && !parsed.callee)) return std::nullopt;
  parsed.program = *program;
  parsed.image = *image;
  parsed.event = event;
  parsed.period = *period;
  parsed.unit_mask = *unit_mask;
  return parsed;
}

}  // namespace tracedec::oprofile
