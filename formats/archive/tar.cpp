#include "formats/archive/tar.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "formats/archive/decompressor.h"

namespace tracedec::archive {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_size = 256 * 1024;
constexpr std::size_t most_members = 1'000'000;
constexpr std::size_t deepest_member = 256;
constexpr std::size_t most_losses = 100;
constexpr la_int64_t tar_block_size = 512;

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
  Unpacker(const File& file, fs::path folder, std::uint64_t limit)
      : file_(file), folder_(std::move(folder)), limit_(limit) {
    std::array<std::uint8_t, 16> head{};
    if (is_compressed(Bytes(head).first(file.read(0, head)))) decompressor_.emplace(file);
  }

  Result<Damage> run() && {
    const Utf8Locale locale;
    ::archive* reader = reader_.get();
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip(reader);
    archive_read_support_format_raw(reader);
    // A zeroed stretch would otherwise pass for the end.
    archive_read_set_format_option(reader, "tar", "read_concatenated_archives", "1");
    if (!decompressor_) archive_read_set_seek_callback(reader, seek);
    if (archive_read_open(reader, this, nullptr, read_more, nullptr) != ARCHIVE_OK)
      lose("nothing can be unpacked");
    else if (auto error = add_entries())
      return *error;
    if (decompressor_) finish_stream();
    if (is_over_limit()) return too_large();
    make_links();
    return std::move(damage_);
  }

 private:
  struct Link {
    fs::path name;
    fs::path target;  // From the folder.
  };

  static la_ssize_t read_more(::archive* /*reader*/, void* self, const void** bytes) {
    Unpacker& unpacker = *static_cast<Unpacker*>(self);
    *bytes = unpacker.input_.data();
    return static_cast<la_ssize_t>(unpacker.fill_input());
  }

  std::size_t fill_input() {
    if (is_over_limit()) return 0;
    const std::size_t count = decompressor_ ? decompressor_->read(input_) : file_.read(offset_, input_);
    offset_ += count;
    is_at_end_ = count == 0;
    return count;
  }

  static la_int64_t seek(::archive* /*reader*/, void* self, la_int64_t distance, int from) {
    Unpacker& unpacker = *static_cast<Unpacker*>(self);
    unpacker.is_at_end_ = false;
    if (from != SEEK_CUR) unpacker.offset_ = from == SEEK_END ? unpacker.file_.size() : 0;
    return static_cast<la_int64_t>(unpacker.offset_ += distance);
  }

  bool is_over_limit() const { return written_ > limit_ || (decompressor_ && offset_ > limit_); }

  Error too_large() const {
    return {fmt::format(
        "it unpacks to more than {} MiB, the limit for its size; unpack it and name the recording",
        limit_ >> 20)};
  }

  la_int64_t position() const { return archive_filter_bytes(reader_.get(), 0); }

  void lose(std::string_view what) {
    if (has_lost_end_ || damage_.losses.size() == most_losses) return;
    TraceLoss loss{.cause = is_at_end_ ? GapCause::file_truncated : GapCause::file_damaged,
                   .input_offset = is_at_end_ ? offset_ : static_cast<std::uint64_t>(position())};
    const bool is_in_file = !decompressor_ || (is_at_end_ && decompressor_->fault());
    if (decompressor_ && is_in_file) loss = *decompressor_->fault();
    loss.detail = fmt::format("the archive is {} at offset {}{}: {}",
                              loss.cause == GapCause::file_truncated ? "cut short" : "damaged",
                              loss.input_offset, is_in_file ? "" : " once decompressed", what);
    damage_.losses.push_back(std::move(loss));
    has_lost_end_ = is_at_end_;
  }

  void note_trailing_bytes() {
    damage_.warnings.assign(1, "the archive ends in bytes that are no part of it, which are passed over");
  }

  /// The checksum comes last, and does not tell which bytes are wrong.
  void finish_stream() {
    while (fill_input() > 0) {
    }
    if (decompressor_->has_trailing_bytes()) note_trailing_bytes();
    const auto& fault = decompressor_->fault();
    if (!fault) return;
    lose(fault->cause == GapCause::file_truncated
             ? "what followed is lost"
             : "what followed is lost, and what came before may be wrong");
  }

  bool is_tar() const {
    return (archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
  }

  std::optional<Error> add_entries() {
    for (std::size_t count = 0; count < most_members; ++count) {
      archive_entry* entry = next_entry();
      if (entry == nullptr) return std::nullopt;
      if (auto error = add(entry)) return error;
    }
    return Error{
        fmt::format("the archive has more than {} members; unpack it and name the recording", most_members)};
  }

  /// Null at the end. It goes on after damage where it can.
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    const la_int64_t start = position();
    int status = archive_read_next_header(reader_.get(), &entry);
    // A tar file ends with two blocks of zeros.
    const la_int64_t blocks = (position() - start) / tar_block_size;
    const bool is_past_end = is_tar() && blocks >= 2;
    const bool has_skipped = status == ARCHIVE_RETRY;
    if (has_skipped && !is_past_end) lose("a member is lost");
    while (status == ARCHIVE_RETRY) status = archive_read_next_header(reader_.get(), &entry);
    if (status != ARCHIVE_EOF && status >= ARCHIVE_WARN) {
      if (has_skipped && is_past_end) lose("a member before this place is lost");
      return entry;
    }
    if (is_past_end) {
      if (has_skipped || status != ARCHIVE_EOF) note_trailing_bytes();
    } else if (!has_skipped && (status != ARCHIVE_EOF || (is_tar() && blocks == 0))) {
      lose("any further members are lost");
    }
    return nullptr;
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
    if (static_cast<std::size_t>(std::distance(name->begin(), name->end())) > deepest_member)
      return Error{
          fmt::format("its folders are more than {} deep; unpack it and name the recording", deepest_member)};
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
    std::uint64_t size = 0;
    int status = ARCHIVE_OK;
    // By blocks, since archive_read_data drops what it has copied when it meets a fault.
    while (out && status == ARCHIVE_OK) {
      const void* bytes = nullptr;
      std::size_t count = 0;
      la_int64_t offset = 0;
      status = archive_read_data_block(reader_.get(), &bytes, &count, &offset);
      if (status < ARCHIVE_WARN) break;
      const std::uint64_t hole = std::max(static_cast<std::uint64_t>(offset), size) - size;
      written_ += std::min(hole, limit_ + 1) + count;
      if (is_over_limit()) return too_large();
      if (hole > 0) out.seekp(offset - 1).put('\0');
      out.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count));
      size += hole + count;
    }
    if (out.flush()) {
      if (status != ARCHIVE_EOF) settle_part(name, size);
      return std::nullopt;
    }
    return Error{fmt::format("cannot unpack {} into {}: {}; set TMPDIR to a folder with room", name.string(),
                             folder_.string(), std::strerror(errno))};
  }

  void settle_part(const fs::path& name, std::uint64_t size) {
    std::error_code ignored;
    if (must_be_whole(folder_ / name) && fs::remove(folder_ / name, ignored))
      lose(fmt::format("{} is not whole, and is left out", name.string()));
    else
      lose(fmt::format("{} {} after {} bytes", name.string(),
                       is_at_end_ ? "ends" : "ends, or is found wrong,", size));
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
  std::uint64_t limit_;
  std::optional<Decompressor> decompressor_;
  std::uint64_t offset_ = 0;  // In what libarchive reads.
  std::uint64_t written_ = 0;
  bool is_at_end_ = false;
  bool has_lost_end_ = false;
  Damage damage_;
  std::vector<std::uint8_t> input_ = std::vector<std::uint8_t>(buffer_size);
  std::vector<Link> links_;
  std::unique_ptr<::archive, decltype(&archive_read_free)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

bool recognises(Bytes head) {
  constexpr std::size_t tar_magic_offset = 257;
  const std::string_view text = as_text(head);
  return is_compressed(head) || text.starts_with("PK\3\4") ||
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

Result<Damage> unpack(const File& file, const fs::path& folder, std::uint64_t limit) {
  return Unpacker(file, folder, limit).run();
}

bool must_be_whole(const fs::path& path) {
  constexpr auto image_magics = std::to_array<std::string_view>(
      {"\177ELF", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe"});
  std::array<std::uint8_t, 4> head{};
  if (const auto file = open_regular_file(path)) (*file)->read(0, head);
  const std::string_view magic = as_text(head);
  const std::string extension = path.extension();
  return std::ranges::count(image_magics, magic) != 0 || strcasecmp(extension.c_str(), ".ini") == 0 ||
         extension == ".map" || path.filename() == "kallsyms" || path.filename() == "modules";
}

}  // namespace tracedec::archive
