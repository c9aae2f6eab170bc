// What a plain user of libipt would write: the block decoder with a section cache, on one thread.
// Prints how many instructions ran, in a per-thread recording of a single thread.

#include <cstdio>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <intel-pt.h>

#include "perf_records.h"

namespace {

using namespace tracedec::bench;

struct Recording {
  std::vector<Section> sections;
  Bytes trace;
  std::vector<std::uint64_t> ends;  ///< Where in the trace a loss, or the end of it all, interrupts the flow.
};

Recording read_recording(const char* path) {
  Recording recording;
  for (PerfRecords records(path); records.next();) {
    if (records.type() == PERF_RECORD_MMAP2) {
      recording.sections.push_back(records.section());
    } else if (records.type() == PERF_RECORD_AUX && (records.word(2) & PERF_AUX_FLAG_TRUNCATED) != 0) {
      recording.ends.push_back(records.word(0) + records.word(1));
    } else if (records.type() == auxtrace_record) {
      records.read_trace(recording.trace);
    }
  }
  recording.ends.push_back(recording.trace.size());
  return recording;
}

struct Counts {
  std::uint64_t instructions = 0;
  std::uint64_t errors = 0;
};

/// Decodes from a sync point up to the first error, which it returns.
int count_until_error(pt_block_decoder* decoder, int status, Counts& counts) {
  while (status >= 0) {
    if ((status & pts_event_pending) != 0) {
      pt_event event;
      status = pt_blk_event(decoder, &event, sizeof event);
    } else {
      pt_block block{};
      status = pt_blk_next(decoder, &block, sizeof block);
      counts.instructions += block.ninsn;
    }
  }
  return status;
}

void count(std::span<std::uint8_t> trace, pt_image* image, Counts& counts) {
  pt_config config;
  pt_config_init(&config);
  config.begin = trace.data();
  config.end = trace.data() + trace.size();
  const std::unique_ptr<pt_block_decoder, decltype(&pt_blk_free_decoder)> decoder(
      pt_blk_alloc_decoder(&config), pt_blk_free_decoder);
  if (pt_blk_set_image(decoder.get(), image) < 0) throw std::runtime_error("cannot set up libipt");
  while (count_until_error(decoder.get(), pt_blk_sync_forward(decoder.get()), counts) != -pte_eos)
    ++counts.errors;
}

Counts count(Recording recording, const std::string& symfs) {
  const std::unique_ptr<pt_image_section_cache, decltype(&pt_iscache_free)> cache(pt_iscache_alloc(nullptr),
                                                                                  pt_iscache_free);
  const std::unique_ptr<pt_image, decltype(&pt_image_free)> image(pt_image_alloc(nullptr), pt_image_free);
  // Without a limit, the cache keeps no section mapped.
  pt_iscache_set_limit(cache.get(), UINT64_MAX);
  for (const auto& [path, address, size, offset] : recording.sections) {
    const int id = pt_iscache_add_file(cache.get(), (symfs + path).c_str(), offset, size, address);
    if (id < 0 || pt_image_add_cached(image.get(), cache.get(), id, nullptr) < 0) {
      std::fprintf(stderr, "libipt-count: no code for %s\n", path.c_str());
    }
  }

  Counts counts;
  std::uint64_t begin = 0;
  for (const std::uint64_t end : recording.ends) {
    if (end > recording.trace.size()) throw std::runtime_error("an AUX record lies beyond the trace");
    if (end > begin) count(std::span(recording.trace).subspan(begin, end - begin), image.get(), counts);
    begin = end;
  }
  return counts;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: libipt-count PERF_DATA SYMFS\n", stderr);
    return 2;
  }
  try {
    const Counts counts = count(read_recording(argv[1]), argv[2]);
    std::printf("%lu\n", counts.instructions);
    if (counts.errors == 0) return 0;
    std::fprintf(stderr, "libipt-count: %lu decoding errors\n", counts.errors);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "libipt-count: %s\n", error.what());
  }
  return 1;
}
