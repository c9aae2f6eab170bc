#include "pipeline/counts/merge.h"

#include "formats/counts/file.h"
#include "pipeline/input.h"

namespace tracedec {

Result<Merged> merge_counts(const std::vector<std::string>& paths) {
  Counts sum;
  for (const std::string& path : paths) {
    Options options;
    const auto input = open_input(path, options);
    if (!input) return input.error();
    if (!input->file || !counts_file::recognises(head_of(*input->file, 64)))
      return about(*input, {"is no counts file; make one with tracedec export --to counts"});
    const auto recording = counts_file::read(input->file, input->folder);
    if (!recording) return about(*input, recording.error());
    add(sum, *recording->counts);
  }
  auto contents = counts_file::contents_for(sum);
  if (!contents) return contents.error();
  const std::vector<std::string> warnings = warnings_about(sum);
  sum.ledger.warnings.insert(sum.ledger.warnings.begin(), warnings.begin(), warnings.end());
  return Merged{std::move(*contents), std::move(sum.ledger)};
}

}  // namespace tracedec
