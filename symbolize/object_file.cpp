#include "symbolize/object_file.h"

namespace tracedec {

std::unique_ptr<ObjectFile> ObjectFile::open(const std::string& path, Warnings& warnings) {
  auto mapping = MappedFile::open(path);
  if (!mapping) return nullptr;
  auto file = std::make_unique<ObjectFile>(path, (*mapping)->bytes(), warnings);
  file->mapping_ = std::move(*mapping);
  return file;
}

ObjectFile::ObjectFile(std::string path, Bytes bytes, Warnings& warnings)
    : path_(std::move(path)),
      bytes_(bytes),
      warnings_(warnings),
      layout_(elf::read_layout(bytes).value_or(elf::Layout{})),
      sections_(elf::read_sections(bytes)) {}

const elf::Section* ObjectFile::find(std::string_view name) const {
  const elf::Section* section = elf::find_section(sections_, name);
  if (section == nullptr && name.starts_with(".debug_")) {
    section = elf::find_section(sections_, std::string(".z").append(name.substr(1)));
  }
  return section != nullptr && !section->contents.empty() ? section : nullptr;
}

Bytes ObjectFile::contents(std::string_view name) {
  const elf::Section* section = find(name);
  return section != nullptr ? contents(*section) : Bytes();
}

Bytes ObjectFile::contents(const elf::Section& section) {
  const bool is_xz = section.name == ".gnu_debugdata";
  if (!is_xz && !section.compressed && !section.name.starts_with(".zdebug_")) return section.contents;
  const auto [kept, is_new] = unpacked_.try_emplace(&section);
  if (is_new) {
    auto unpacked = is_xz ? unpack_xz(section.contents) : unpack_section(section.contents, layout_.word_size);
    if (unpacked) {
      kept->second = std::move(*unpacked);
    } else {
      warn_broken(std::string(section.name) + ": " + unpacked.error().message);
    }
  }
  return kept->second.bytes();
}

}  // namespace tracedec
