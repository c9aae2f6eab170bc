#pragma once

#include <cstdint>

/// The field numbers that are used of the messages in Perfetto's protos/perfetto/trace.
namespace tracedec::perfetto {

using Field = std::uint32_t;

namespace trace {
inline constexpr Field packet = 1;
}

namespace trace_packet {
inline constexpr Field timestamp = 8;
inline constexpr Field trusted_packet_sequence_id = 10;
inline constexpr Field track_event = 11;
inline constexpr Field interned_data = 12;
inline constexpr Field sequence_flags = 13;
inline constexpr Field track_descriptor = 60;
}  // namespace trace_packet

namespace track_descriptor {
inline constexpr Field uuid = 1;
inline constexpr Field name = 2;
inline constexpr Field process = 3;
inline constexpr Field thread = 4;
inline constexpr Field parent_uuid = 5;
}  // namespace track_descriptor

namespace process_descriptor {
inline constexpr Field pid = 1;
inline constexpr Field process_name = 6;
}  // namespace process_descriptor

namespace thread_descriptor {
inline constexpr Field pid = 1;
inline constexpr Field tid = 2;
inline constexpr Field thread_name = 5;
}  // namespace thread_descriptor

namespace track_event {
inline constexpr Field category_iids = 3;
inline constexpr Field debug_annotations = 4;
inline constexpr Field type = 9;
inline constexpr Field name_iid = 10;
inline constexpr Field track_uuid = 11;
inline constexpr Field source_location_iid = 34;
inline constexpr Field callstack_iid = 56;
}  // namespace track_event

namespace debug_annotation {
inline constexpr Field name_iid = 1;
inline constexpr Field uint_value = 3;
inline constexpr Field string_value = 6;
inline constexpr Field pointer_value = 7;
}  // namespace debug_annotation

namespace interned_data {
inline constexpr Field event_categories = 1;
inline constexpr Field event_names = 2;
inline constexpr Field debug_annotation_names = 3;
inline constexpr Field source_locations = 4;
inline constexpr Field function_names = 5;
inline constexpr Field frames = 6;
inline constexpr Field callstacks = 7;
}  // namespace interned_data

/// Of all of those, and of the ones that are only a name.
namespace interned {
inline constexpr Field iid = 1;
inline constexpr Field name = 2;
}  // namespace interned

namespace source_location {
inline constexpr Field file_name = 2;
inline constexpr Field line_number = 4;
}  // namespace source_location

namespace frame {
inline constexpr Field function_name_id = 2;
}

namespace callstack {
inline constexpr Field frame_ids = 2;
}

}  // namespace tracedec::perfetto
