#pragma once

#include <cstdint>

#include "core/sideband.h"

namespace tracedec::lttng {

/// What is needed of an event, or of a packet's edge. A field that it lacks keeps its default.
struct Event {
  enum class Kind : std::uint8_t {
    packet_begin,
    packet_end,
    new_class,  ///< The text is the name of the next `class_index`.
    finished,   ///< All was decoded.
    entry,
    exit,
    dump_start,
    dump_name,
    dump_image,
    load,
    dlopen,
    build_id,
    unload,
    dlclose,
    other,
  };

  std::uint64_t time_ns = 0;  ///< From the clock's origin.
  std::uint64_t cycles = 0;
  std::uint64_t address = 0;  ///< Of a function or an image.
  std::uint64_t call_site = 0;
  std::uint64_t size = 0;
  std::uint64_t pthread = 0;
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::uint32_t class_index = 0;
  std::uint16_t text_size = 0;  ///< Its text is a path, a build id in hex, or else the thread's name.
  Kind kind{};
  bool is_pic = true;
};

}  // namespace tracedec::lttng
