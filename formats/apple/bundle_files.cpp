#include "formats/apple/bundle_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>

#include <fmt/core.h>
#include <zlib.h>

#include "formats/archive/decompressor.h"

namespace tracedec::apple {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_size = 64 * 1024;
constexpr std::uint64_t largest_in_memory = 1 << 30;

Error too_large(const std::string& name, std::uint64_t limit) {
  return {fmt::format("{} holds more than the limit of {} MiB; use xctrace export on the bundle", name,
                      limit >> 20)};
}

bool is_zlib(const File& file) {
  std::array<std::uint8_t, 2> head{};
  return file.read(0, head) == head.size() && head[0] == 0x78 && (head[0] * 256 + head[1]) % 31 == 0;
}

/// To the end, any damage, or until `take` refuses.
void inflate_all(const File& file, const std::function<bool(Bytes)>& take) {
  z_stream stream{};
  std::vector<std::uint8_t> input(buffer_size);
  std::vector<std::uint8_t> output(buffer_size);
  std::uint64_t offset = 0;
  for (int status = inflateInit(&stream); status == Z_OK;) {
    if (stream.avail_in == 0) {
      stream.next_in = input.data();
      stream.avail_in = static_cast<uInt>(file.read(offset, input));
      offset += stream.avail_in;
    }
    stream.next_out = output.data();
    stream.avail_out = buffer_size;
    status = inflate(&stream, Z_NO_FLUSH);
    if (!take(Bytes(output).first(output.size() - stream.avail_out))) break;
  }
  inflateEnd(&stream);
}

}  // namespace

std::vector<std::string> BundleFiles::list(const std::string& name) const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(fs::path(folder_) / name, error); entry != fs::directory_iterator();
       entry.increment(error))
    names.push_back(entry->path().filename());
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<File> BundleFiles::open_packed(const std::string& name) {
  const fs::path path = fs::path(folder_) / name;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return borrow_memory({});
  auto file = open_regular_file(path);
  if (!file) {
    failure_ = file.error();
    return borrow_memory({});
  }
  opened_.insert(name);
  return *file;
}

std::shared_ptr<File> BundleFiles::open(const std::string& name) {
  std::shared_ptr<File> file = open_packed(name);
  if (!is_zlib(*file)) return file;
  auto spool = create_spool();
  if (!spool) {
    failure_ = spool.error();
    return borrow_memory({});
  }
  const std::uint64_t limit = archive::unpacked_limit(file->size());
  inflate_all(*file, [&](Bytes bytes) {
    if ((*spool)->size() > limit) failure_ = too_large(name, limit);
    if (auto error = (*spool)->append(bytes)) failure_ = error;
    return !failure_;
  });
  return *spool;
}

std::vector<std::uint8_t> BundleFiles::read(const std::string& name) {
  const std::shared_ptr<File> file = open_packed(name);
  const bool is_packed = is_zlib(*file);
  // Measured first, so that nothing is allocated for a file that is refused.
  std::uint64_t size = is_packed ? 0 : file->size();
  if (is_packed) inflate_all(*file, [&](Bytes bytes) { return (size += bytes.size()) <= largest_in_memory; });
  if (size > largest_in_memory) {
    failure_ = too_large(name, largest_in_memory);
    return {};
  }
  std::vector<std::uint8_t> contents;
  contents.reserve(size);
  if (is_packed) {
    inflate_all(*file, [&](Bytes bytes) {
      contents.insert(contents.end(), bytes.begin(), bytes.end());
      return contents.size() < size;
    });
  } else {
    contents.resize(size);
    contents.resize(file->read(0, contents));
  }
  return contents;
}

}  // namespace tracedec::apple
