// The exports for feedback-directed optimisation. Their consumers answer most mistakes with an empty profile
// and status 0, so each comes with its command and with warnings.

#include "formats/profiles/feedback.h"

#include <algorithm>

#include <fmt/core.h>

#include "formats/text/text.h"
#include "pipeline/exports/binaries.h"
#include "pipeline/exports/exports.h"
#include "pipeline/exports/hand_over.h"

namespace tracedec::analysis {
namespace {

/// What a command is made of. The paths are words for the shell.
struct Subject {
  const Binary& binary;
  BuildTraits traits;
  std::string binary_path;
  std::string debug_path;  // Empty unless the debug information is in another file.
  std::string profile_path;
};

struct Advice {
  std::string command;
  std::vector<std::string_view> warnings{};  // Each follows the binary's name.
};

struct Consumer {
  std::string_view ending;
  void (*write)(const BranchCounts&, const feedback::Addresses&, Output&);
  Advice (*advise)(const Subject&);
};

const elf::Segment& first_code_segment(const elf::Layout& layout) {
  const auto found = std::ranges::find_if(layout.segments, &elf::Segment::executable);
  return found != layout.segments.end() ? *found : layout.segments.front();
}

Advice advise_llvm_profgen(const Subject& subject) {
  Advice advice{fmt::format(
      "llvm-profgen --binary={0}{1}{2} --unsymbolized-profile={3} --output={3}.prof", subject.binary_path,
      subject.debug_path.empty() ? "" : " --debug-binary=", subject.debug_path, subject.profile_path)};
  if (subject.traits.dwarf_version == 0) {
    advice.warnings.emplace_back(
        "has no debug information, so llvm-profgen will make an empty profile; build it with -g, or name "
        "its debug file's folder with --debug-dir");
  }
  return advice;
}

Advice advise_bolt(const Subject& subject) {
  // The last option is implied, except where the program has a version in its name.
  Advice advice{fmt::format("perf2bolt {0} -pa -p {1} -o {1}.fdata --aggregate-only", subject.binary_path,
                            subject.profile_path)};
  if (!subject.traits.has_symbol_table) {
    advice.warnings.emplace_back("is stripped, which BOLT refuses; give it the file from before strip");
  } else if (!subject.traits.has_code_relocations) {
    advice.warnings.emplace_back(
        "has no relocations, so BOLT cannot reorder its functions; link it with -Wl,--emit-relocs");
  }
  return advice;
}

Advice advise_autofdo(const Subject& subject) {
  Advice advice{
      fmt::format("create_gcov --binary={0} --profile={1} --profiler=text --gcov={1}.gcov -gcov_version=2",
                  subject.binary_path, subject.profile_path)};
  if (subject.traits.dwarf_version == 0 || !subject.debug_path.empty()) {
    advice.warnings.emplace_back(
        "holds no debug information, so create_gcov will make an empty profile; build it with -gdwarf-4 "
        "and do not strip it");
  } else if (subject.traits.dwarf_version > 4) {
    advice.warnings.emplace_back(
        "has DWARF 5, of which autofdo 0.19 makes an empty profile; build it with -gdwarf-4");
  }
  const elf::Layout& layout = subject.binary.layout;
  const elf::Segment& code = first_code_segment(layout);
  if (code.address - layout.segments.front().address != code.offset) {
    advice.warnings.emplace_back(
        "is laid out so that its profile suits autofdo 0.19 only; for later ones, link it with GNU ld or "
        "-Wl,-z,separate-code");
  }
  return advice;
}

/// The program that ran most; failing that, the library.
const Binary& main_program(const std::vector<Binary>& binaries) {
  const auto found = std::ranges::find_if(binaries, [](const Binary& binary) {
    return binary.image->path != kernel_image && elf::is_program(binary.image->bytes);
  });
  return found != binaries.end() ? *found : binaries.front();
}

void advise(const Job& job, const Consumer& consumer, const Binary& binary, const std::string& profile_path) {
  const Image& image = *binary.image;
  const BuildTraits traits = state_of(job.session).program->build_traits(binary.id);
  const bool stays = !image.found_at.empty() && !is_unpacked(job, image.found_at);
  const Advice advice = consumer.advise({binary, traits, shell_word(stays ? image.found_at : image.path),
                                         traits.debug_file.empty() ? "" : shell_word(traits.debug_file),
                                         shell_word(profile_path)});
  if (!stays)
    job.tell(fmt::format("{} was read from an archive; the command needs a copy of it", image.path));
  for (const std::string_view warning : advice.warnings) job.tell(fmt::format("{} {}", image.path, warning));
  tell_command(job, profile_path, advice.command);
}

Result<Ledger> export_for(const Job& job, const Consumer& consumer) {
  auto counted = count_binaries(job);
  if (!counted) return counted.error();
  SessionState& state = state_of(job.session);
  std::vector<Binary>& binaries = counted->binaries;
  if (binaries.size() > 1 && !job.write_in_folder) {
    const std::size_t others = binaries.size() - 1;
    binaries = {main_program(binaries)};
    job.tell(fmt::format("exporting {}, and not {}; --binary chooses one, and -o FOLDER/ takes all",
                         binaries.front().image->path, text::counted(others, "other image")));
  } else if (binaries.size() == 1 && job.query.binary.empty() && !job.write_in_folder) {
    job.tell(fmt::format("exporting {}", binaries.front().image->path));
  }
  for (const Binary& binary : binaries) {
    const elf::Layout& layout = binary.layout;
    const elf::Segment& code = first_code_segment(layout);
    // A mapping is made of whole pages, so it may reach beyond its segment.
    const auto address_of = [&](std::uint64_t offset) {
      return layout.address_of(offset).value_or(code.address + (offset - code.offset));
    };
    const BranchCounts counts = counted->counts_of(binary.id);
    const auto path = write_output(job, binary.name + std::string(consumer.ending), [&](Output& output) {
      consumer.write(counts, {address_of, layout.segments.front().address, code.address}, output);
    });
    if (!path) break;
    advise(job, consumer, binary, *path);
  }
  add_symbol_warnings(state, counted->ledger);
  return std::move(counted->ledger);
}

}  // namespace

Result<Ledger> export_llvm_profgen(const Job& job) {
  return export_for(job, {".profgen", feedback::write_llvm_profgen, advise_llvm_profgen});
}

Result<Ledger> export_bolt(const Job& job) {
  return export_for(job, {".preagg", feedback::write_bolt, advise_bolt});
}

Result<Ledger> export_autofdo(const Job& job) {
  return export_for(job, {".autofdo", feedback::write_autofdo, advise_autofdo});
}

}  // namespace tracedec::analysis
