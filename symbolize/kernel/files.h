#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbolize/image_store.h"
#include "symbolize/kernel/kallsyms.h"

namespace tracedec::kernel {

/// The files that have the kernel's code and names.
class Files {
 public:
  /// Fails only if a file that the user named cannot be used.
  static Result<std::shared_ptr<Files>> find(const Sideband& sideband, ImageStore& images,
                                             std::vector<std::string>& warnings);

  explicit Files(ImageStore& images) : images_(images) {}

  /// Looked for on first use. Empty if there is none.
  const Kallsyms& kallsyms();

  /// From kallsyms, with a warning if nothing names the kernel.
  NameList all_functions();

  /// At run time.
  std::optional<std::uint64_t> address_of(std::string_view symbol);

  std::string build_id;

  Image kcore;
  std::vector<elf::Segment> kcore_segments;

  Image vmlinux;
  std::vector<elf::Segment> vmlinux_segments;  ///< The executable ones, where they were at run time.
  bool vmlinux_gives_code = false;

 private:
  void open_kcore(const std::string& folder, std::vector<std::string>& warnings);
  /// Gives the reason if it cannot.
  std::string open_vmlinux(const std::string& path);
  void look_for_vmlinux();
  /// Of a kallsyms file; empty if it is of no use.
  Bytes text_of(const std::string& path);
  bool read_kallsyms(const std::string& path);
  bool is_running_here() const;

  ImageStore& images_;
  Anchor anchor_;
  std::string release_;
  std::string refusal_;  // A kallsyms file that was of no use, and why.
  std::uint64_t vmlinux_slide_ = 0;
  std::optional<Kallsyms> kallsyms_;
};

}  // namespace tracedec::kernel
