#include "formats/archive/tar.h"

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

namespace tracedec::archive {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_size = 256 * 1024;

std::string reason_of(::archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr ? text : "unknown fault";
}

/// None if it leads out.
std::optional<fs::path> inside(const fs::path& name) {
  fs::path plain = name.lexically_normal();
  if (plain.is_absolute() || (!plain.empty() && *plain.begin() == "..")) return std::nullopt;
  return plain;
}

/// libarchive drops a zip file's names if the locale cannot spell them.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(previous_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous_ = uselocale(own_);
};

class Unpacker {
 public:
  Unpacker(const File& file, fs::path folder) : file_(file), folder_(std::move(folder)) {}

  std::optional<Error> run() {
    const Utf8Locale locale;
    ::archive* reader = reader_.get();
    archive_read_support_filter_zstd(reader);
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip(reader);
    archive_read_support_format_raw(reader);
    archive_read_set_seek_callback(reader, seek);
    if (archive_read_open(reader, this, nullptr, read_more, nullptr) != ARCHIVE_OK) return damaged();
    for (archive_entry* entry = nullptr;;) {
      const int status = archive_read_next_header(reader, &entry);
      if (status == ARCHIVE_EOF) break;
      if (status < ARCHIVE_WARN) return damaged();
      if (auto error = add(entry)) return error;
    }
    make_links();
    return std::nullopt;
  }

 private:
  struct Link {
    fs::path name;
    fs::path target;  // From the folder.
  };

  static la_ssize_t read_more(::archive* /*reader*/, void* self, const void** bytes) {
    Unpacker& unpacker = *static_cast<Unpacker*>(self);
    const std::size_t count = unpacker.file_.read(unpacker.offset_, unpacker.input_);
    unpacker.offset_ += count;
    *bytes = unpacker.input_.data();
    return static_cast<la_ssize_t>(count);
  }

  static la_int64_t seek(::archive* /*reader*/, void* self, la_int64_t distance, int from) {
    Unpacker& unpacker = *static_cast<Unpacker*>(self);
    if (from != SEEK_CUR) unpacker.offset_ = from == SEEK_END ? unpacker.file_.size() : 0;
    return static_cast<la_int64_t>(unpacker.offset_ += distance);
  }

  Error damaged() const {
    return {fmt::format("the archive is cut short or damaged ({}); copy it again", reason_of(reader_.get()))};
  }

  std::optional<Error> add(archive_entry* entry) {
    if (archive_format(reader_.get()) == ARCHIVE_FORMAT_RAW) return write_file(lone_file);
    const char* given = archive_entry_pathname(entry);
    const auto name = inside(given != nullptr ? given : "/");
    std::optional<fs::path> target;
    const char* symbolic = archive_entry_symlink(entry);
    const char* hard = archive_entry_hardlink(entry);
    if (name && symbolic != nullptr) target = inside(name->parent_path() / symbolic);
    if (hard != nullptr) target = inside(hard);
    if (!name || ((symbolic != nullptr || hard != nullptr) && !target)) {
      return Error{fmt::format(
          "its entry {} leads out of the archive, so it is not opened; make it again with tracedec pack",
          given != nullptr ? given : "without a name")};
    }
    // There a Mac keeps each file's attributes, under nearly the same names.
    if (!name->empty() && *name->begin() == "__MACOSX") return std::nullopt;
    if (archive_entry_is_encrypted(entry) != 0)
      return Error{"the archive is encrypted; unpack it and name the recording"};
    if (target) links_.push_back({*name, *target});
    return !target && archive_entry_filetype(entry) == AE_IFREG ? write_file(*name) : std::nullopt;
  }

  std::optional<Error> write_file(const fs::path& name) {
    std::error_code ignored;
    fs::create_directories((folder_ / name).parent_path(), ignored);
    std::ofstream out(folder_ / name, std::ios::binary);
    while (out) {
      const la_ssize_t count = archive_read_data(reader_.get(), output_.data(), output_.size());
      // The reader of a lone file says where it ends too early, and keeps the rest.
      if (count < 0 && name != lone_file) return damaged();
      if (count <= 0) break;
      out.write(output_.data(), count);
    }
    if (out.flush()) return std::nullopt;
    return Error{fmt::format("cannot unpack {} into {}: {}; set TMPDIR to a folder with room", name.string(),
                             folder_.string(), std::strerror(errno))};
  }

  /// Last, so that no file is written through one; each names a place in the folder by its whole path.
  void make_links() const {
    std::error_code ignored;
    for (const Link& link : links_) fs::create_directories((folder_ / link.name).parent_path(), ignored);
    for (const Link& link : links_)
      fs::create_symlink(fs::absolute(folder_ / link.target, ignored), folder_ / link.name, ignored);
  }

  const File& file_;
  fs::path folder_;
  std::uint64_t offset_ = 0;
  std::vector<std::uint8_t> input_ = std::vector<std::uint8_t>(buffer_size);
  std::vector<char> output_ = std::vector<char>(buffer_size);
  std::vector<Link> links_;
  std::unique_ptr<::archive, decltype(&archive_read_free)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

bool recognises(Bytes head) {
  constexpr std::size_t tar_magic_offset = 257;
  const std::string_view text(reinterpret_cast<const char*>(head.data()), head.size());
  const bool is_bzip2 =
      text.starts_with("BZh") && text.substr(std::min<std::size_t>(4, text.size())).starts_with("1AY&SY");
  return text.starts_with("\x28\xb5\x2f\xfd") || text.starts_with("\x1f\x8b\x08") || is_bzip2 ||
         text.starts_with("PK\3\4") ||
         text.substr(std::min(tar_magic_offset, text.size())).starts_with("ustar");
}

Result<std::unique_ptr<TemporaryFolder>> TemporaryFolder::create() {
  const std::string parent = temporary_folder();
  std::string path = temporary_prefix() + "XXXXXX";
  if (mkdtemp(path.data()) != nullptr) return std::make_unique<TemporaryFolder>(path);
  return Error{fmt::format("cannot unpack it in {}: {}; set TMPDIR to a writable folder", parent,
                           std::strerror(errno))};
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::optional<Error> unpack(const File& file, const fs::path& folder) { return Unpacker(file, folder).run(); }

std::optional<Error> write(const std::vector<Member>& members, const Sink& sink) {
  struct Outlet {
    const Sink& sink;
    bool is_open = true;
  } outlet{sink};
  const auto pass_on = [](::archive* /*writer*/, void* target, const void* bytes, std::size_t size) {
    auto& [to, is_open] = *static_cast<Outlet*>(target);
    is_open = is_open && to({static_cast<const char*>(bytes), size});
    return static_cast<la_ssize_t>(size);
  };
  const std::unique_ptr<::archive, decltype(&archive_write_free)> owner(archive_write_new(),
                                                                        archive_write_free);
  ::archive* writer = owner.get();
  const auto failure = [&] { return Error{"cannot write the archive: " + reason_of(writer)}; };
  // GNU's form takes long names and large files, and names as the bytes that they are.
  archive_write_set_format_gnutar(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  if (archive_write_add_filter_zstd(writer) != ARCHIVE_OK ||
      archive_write_open(writer, &outlet, nullptr, pass_on, nullptr) != ARCHIVE_OK) {
    return failure();
  }

  std::vector<std::uint8_t> buffer(buffer_size);
  for (const auto& [name, contents] : members) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(contents->size()));
    if (archive_write_header(writer, entry.get()) < ARCHIVE_WARN) return failure();
    for (std::uint64_t done = 0; done < contents->size() && outlet.is_open;) {
      const std::size_t count =
          contents->read(done, std::span(buffer).first(std::min(buffer_size, contents->size() - done)));
      if (count == 0) return Error{fmt::format("{} shrank while it was read; pack it again", name)};
      if (archive_write_data(writer, buffer.data(), count) < 0) return failure();
      done += count;
    }
    if (!outlet.is_open) return std::nullopt;
  }
  return archive_write_close(writer) == ARCHIVE_OK ? std::nullopt : std::optional(failure());
}

}  // namespace tracedec::archive
