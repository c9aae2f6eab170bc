#pragma once

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <linux/perf_event.h>

/// The least that the reference decoders need of perf.data. They share no code with tracedec.
namespace tracedec::bench {

using Bytes = std::vector<std::uint8_t>;

constexpr std::uint32_t id_index_record = 69;
constexpr std::uint32_t auxtrace_info_record = 70;
constexpr std::uint32_t auxtrace_record = 71;

struct Section {
  std::string path;
  std::uint64_t address;
  std::uint64_t size;
  std::uint64_t offset;
};

/// Steps through the records of a seekable file.
class PerfRecords {
 public:
  explicit PerfRecords(const std::string& path)
      : path_(path), file_(path, std::ios::binary), body_(56, '\0') {
    read(body_.data(), body_.size());
    if (!body_.starts_with("PERFILE2") || word(1) == 16) throw std::runtime_error("not a seekable perf.data");
    end_ = static_cast<std::streamoff>(word(5) + word(6));
    file_.seekg(static_cast<std::streamoff>(word(5)));
  }

  bool next() {
    if (file_.tellg() >= end_) return false;
    read(&header_, sizeof header_);
    body_.resize(header_.size - sizeof header_);
    read(body_.data(), body_.size());
    return true;
  }

  std::uint32_t type() const { return header_.type; }
  std::size_t words() const { return body_.size() / 8; }

  std::uint64_t word(std::size_t index) const {
    std::uint64_t value = 0;
    body_.copy(reinterpret_cast<char*>(&value), sizeof value, index * sizeof value);
    return value;
  }

  /// Of an MMAP2 record.
  Section section() const { return {&body_.at(64), word(1), word(2), word(3)}; }

  /// Must follow each AUXTRACE record. Its bytes overwrite the padding of those before.
  void read_trace(Bytes& buffer) { read_trace(buffer, word(1)); }
  void read_trace(Bytes& buffer, std::uint64_t offset) {
    buffer.resize(offset + word(0));
    read(buffer.data() + offset, word(0));
  }

 private:
  void read(void* out, std::uint64_t size) {
    if (!file_.read(static_cast<char*>(out), static_cast<std::streamsize>(size)))
      throw std::runtime_error("cannot read " + path_);
  }

  std::string path_;
  std::ifstream file_;
  std::streamoff end_ = 0;
  perf_event_header header_{};
  std::string body_;
};

}  // namespace tracedec::bench
