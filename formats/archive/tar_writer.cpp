#include <algorithm>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "formats/archive/tar.h"

namespace tracedec::archive {
namespace {

constexpr std::size_t buffer_size = 256 * 1024;

std::string reason_of(::archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr ? text : "unknown fault";
}

}  // namespace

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
