#pragma once

#include <memory>

#include "formats/text/output.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's

namespace tracedec {

/// Compresses what is written, for speed rather than size.
class Gzip {
 public:
  explicit Gzip(Sink sink);
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip();

  /// False once the sink has refused.
  bool write(std::string_view bytes);
  void finish();

 private:
  void deflate_all(int flush);

  Sink sink_;
  std::unique_ptr<z_stream_s> stream_;
  bool is_open_;
};

}  // namespace tracedec
