#include "generator/bytes.h"

#include <fstream>
#include <stdexcept>

namespace tracedec::generator {

Bytes read_bytes(const std::filesystem::path& path) {
  Bytes bytes(std::filesystem::file_size(path));
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return bytes;
}

void write_bytes(const std::filesystem::path& path, ByteView bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace tracedec::generator
