#include "pipeline/exports/hand_over.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "formats/text/text.h"
#include "pipeline/session_state.h"

namespace tracedec::analysis {

std::optional<std::string> write_output(const Job& job, const std::string& name,
                                        const std::function<void(Output&)>& write) {
  const auto fill = [&](const Sink& sink) {
    Output output(sink);
    write(output);
    output.flush();
    return output.is_open();
  };
  if (job.write_in_folder) return job.write_in_folder(name, fill);
  if (!fill(job.sink)) return std::nullopt;
  return job.output_path.empty() ? name : job.output_path;
}

void tell_command(const Job& job, const std::string& output_path, const std::string& command) {
  job.tell(fmt::format("next{}: {}", job.output_path.empty() ? ", with the output in " + output_path : "",
                       command));
}

bool is_unpacked(const Job& job, const std::string& path) {
  return std::ranges::any_of(state_of(job.session).input.temporary_folders, [&](const auto& folder) {
    return path.starts_with(folder->path().native() + '/');
  });
}

std::string shell_word(std::string_view path) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+./,:@%").find(static_cast<char>(c)) != std::string::npos;
  };
  std::string word = path.starts_with('-') || path.starts_with('@') ? "./" : "";
  if (std::ranges::all_of(path, is_plain)) return word.append(path);
  // Messages show control characters as escapes, which only $'...' reads.
  const bool has_escapes = text::printable(path) != path;
  for (const char c : path) {
    if (c == '\'' && !has_escapes) {
      word += R"('\'')";
      continue;
    }
    if (has_escapes && (c == '\'' || c == '\\')) word += '\\';
    word += c;
  }
  return fmt::format("{}'{}'", has_escapes ? "$" : "", text::printable(word));
}

}  // namespace tracedec::analysis
