#include "formats/lttng/babeltrace.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <babeltrace2/babeltrace.h>
#include <fmt/core.h>

#include "core/late_library.h"

namespace tracedec::lttng {
namespace {

struct Library : LateLibrary {
  Library() : LateLibrary("libbabeltrace2.so.0") {}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that is declared
#define TRACEDEC_BT(name) decltype(&bt_##name) name = find<decltype(bt_##name)>("bt_" #name)
  TRACEDEC_BT(clock_snapshot_get_ns_from_origin);
  TRACEDEC_BT(clock_snapshot_get_value);
  TRACEDEC_BT(component_sink_borrow_input_port_by_index_const);
  TRACEDEC_BT(component_source_borrow_output_port_by_index_const);
  TRACEDEC_BT(component_source_get_output_port_count);
  TRACEDEC_BT(event_borrow_class_const);
  TRACEDEC_BT(event_borrow_common_context_field_const);
  TRACEDEC_BT(event_borrow_payload_field_const);
  TRACEDEC_BT(event_class_get_name);
  TRACEDEC_BT(field_array_borrow_element_field_by_index_const);
  TRACEDEC_BT(field_array_get_length);
  TRACEDEC_BT(field_get_class_type);
  TRACEDEC_BT(field_integer_signed_get_value);
  TRACEDEC_BT(field_integer_unsigned_get_value);
  TRACEDEC_BT(field_string_get_value);
  TRACEDEC_BT(field_structure_borrow_member_field_by_index_const);
  TRACEDEC_BT(field_structure_borrow_member_field_by_name_const);
  TRACEDEC_BT(graph_add_simple_sink_component);
  TRACEDEC_BT(graph_add_source_component);
  TRACEDEC_BT(graph_connect_ports);
  TRACEDEC_BT(graph_create);
  TRACEDEC_BT(graph_run);
  TRACEDEC_BT(message_event_borrow_default_clock_snapshot_const);
  TRACEDEC_BT(message_event_borrow_event_const);
  TRACEDEC_BT(message_get_type);
  TRACEDEC_BT(message_iterator_next);
  TRACEDEC_BT(message_packet_beginning_borrow_default_clock_snapshot_const);
  TRACEDEC_BT(message_packet_end_borrow_default_clock_snapshot_const);
  TRACEDEC_BT(message_put_ref);
  TRACEDEC_BT(plugin_borrow_source_component_class_by_name_const);
  TRACEDEC_BT(plugin_find);
  TRACEDEC_BT(value_array_append_string_element);
  TRACEDEC_BT(value_map_create);
  TRACEDEC_BT(value_map_insert_empty_array_entry);
#undef TRACEDEC_BT

  const bt_plugin* plugin = nullptr;
};

Result<Library> load() {
  const auto lacking = [](std::string_view what) {
    return Error{fmt::format(
        "LTTng traces are read with libbabeltrace2, {}; install libbabeltrace2-0 (Debian, Ubuntu) or "
        "libbabeltrace2 (Fedora)",
        what)};
  };
  Library bt;
  if (!bt.is_loaded()) return lacking("which cannot be loaded");
  if (!bt.is_whole()) return lacking("and the one here is of another version");
  if (bt.plugin_find("ctf", BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &bt.plugin) !=
      BT_PLUGIN_FIND_STATUS_OK)
    return lacking("whose ctf plugin is missing");
  return bt;
}

const Result<Library>& library() {
  static const Result<Library> loaded = load();
  return loaded;
}

Event::Kind kind_of(std::string_view name) {
  using enum Event::Kind;
  constexpr auto kinds = std::to_array<std::pair<std::string_view, Event::Kind>>({
      {"lttng_ust_cyg_profile:func_entry", entry},
      {"lttng_ust_cyg_profile:func_exit", exit},
      {"lttng_ust_cyg_profile_fast:func_entry", entry},
      {"lttng_ust_cyg_profile_fast:func_exit", exit},
      {"lttng_ust_statedump:start", dump_start},
      {"lttng_ust_statedump:procname", dump_name},
      {"lttng_ust_statedump:bin_info", dump_image},
      {"lttng_ust_statedump:build_id", build_id},
      {"lttng_ust_lib:load", load},
      {"lttng_ust_lib:build_id", build_id},
      {"lttng_ust_lib:unload", unload},
      {"lttng_ust_dl:dlopen", dlopen},
      {"lttng_ust_dl:dlmopen", dlopen},
      {"lttng_ust_dl:build_id", build_id},
      {"lttng_ust_dl:dlclose", dlclose},
  });
  for (const auto& [known, kind] : kinds) {
    if (known == name) return kind;
  }
  return other;
}

/// Turns the library's messages into events.
class Sink {
 public:
  Sink(const Library& library, const EventTaker& take) : bt_(library), take_(take) {}

  bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator* iterator) {
    bt_message_array_const messages = nullptr;
    std::uint64_t count = 0;
    const auto status = bt_.message_iterator_next(iterator, &messages, &count);
    if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
      return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
      return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    for (std::uint64_t i = 0; i < count; ++i) {
      if (!pass_on(messages[i])) return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
      bt_.message_put_ref(messages[i]);
    }
    return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
  }

 private:
  /// Looking a member up by name would cost more than decoding it.
  struct Member {
    std::uint64_t index = 0;
    bt_field_class_type type{};
    bool exists = false;
  };
  struct Class {
    std::uint32_t index = 0;
    Event::Kind kind{};
    Member pid{}, tid{}, pthread{}, comm{};
    Member address{}, call_site{}, size{}, is_pic{}, text{};
  };

  Member member(const bt_field* structure, std::initializer_list<const char*> names) const {
    if (structure == nullptr) return {};
    for (const char* name : names) {
      const bt_field* field = bt_.field_structure_borrow_member_field_by_name_const(structure, name);
      if (field == nullptr) continue;
      Member found{0, bt_.field_get_class_type(field), true};
      while (field_of(structure, found) != field) ++found.index;
      return found;
    }
    return {};
  }

  const bt_field* field_of(const bt_field* structure, const Member& member) const {
    return bt_.field_structure_borrow_member_field_by_index_const(structure, member.index);
  }

  template <typename Number>
  void read(const bt_field* structure, const Member& member, Number& into) const {
    if (!member.exists) return;
    if (bt_field_class_type_is(member.type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER) != 0)
      into = static_cast<Number>(bt_.field_integer_unsigned_get_value(field_of(structure, member)));
    else if (bt_field_class_type_is(member.type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) != 0)
      into = static_cast<Number>(bt_.field_integer_signed_get_value(field_of(structure, member)));
  }

  /// An array of bytes comes in hex.
  std::string_view text_of(const bt_field* structure, const Member& member) {
    if (!member.exists) return {};
    const bt_field* field = field_of(structure, member);
    if (member.type == BT_FIELD_CLASS_TYPE_STRING) return bt_.field_string_get_value(field);
    if (bt_field_class_type_is(member.type, BT_FIELD_CLASS_TYPE_ARRAY) == 0) return {};
    hex_.clear();
    for (std::uint64_t i = 0; i < bt_.field_array_get_length(field); ++i) {
      const bt_field* byte = bt_.field_array_borrow_element_field_by_index_const(field, i);
      hex_ += fmt::format("{:02x}", bt_.field_integer_unsigned_get_value(byte) & 0xff);
    }
    return hex_;
  }

  const Class& class_of(const bt_event* event, const bt_field* context, const bt_field* payload) {
    const auto [entry, is_new] = classes_.try_emplace(bt_.event_borrow_class_const(event));
    if (!is_new) return entry->second;
    const char* given = bt_.event_class_get_name(entry->first);
    const std::string_view name = given != nullptr ? given : "";
    take_({.kind = Event::Kind::new_class}, name);
    return entry->second = {static_cast<std::uint32_t>(classes_.size() - 1),
                            kind_of(name),
                            member(context, {"vpid", "pid"}),
                            member(context, {"vtid", "tid"}),
                            member(context, {"pthread_id"}),
                            member(context, {"procname"}),
                            member(payload, {"addr", "baddr"}),
                            member(payload, {"call_site"}),
                            member(payload, {"memsz"}),
                            member(payload, {"is_pic"}),
                            member(payload, {"path", "build_id", "procname"})};
  }

  std::string_view describe(const bt_event* given, Event& event) {
    const bt_field* context = bt_.event_borrow_common_context_field_const(given);
    const bt_field* payload = bt_.event_borrow_payload_field_const(given);
    const Class& members = class_of(given, context, payload);
    event.kind = members.kind;
    event.class_index = members.index;
    if (event.kind == Event::Kind::other) return {};
    read(context, members.pid, event.pid);
    read(context, members.tid, event.tid);
    read(context, members.pthread, event.pthread);
    read(payload, members.address, event.address);
    read(payload, members.call_site, event.call_site);
    read(payload, members.size, event.size);
    read(payload, members.is_pic, event.is_pic);
    return members.text.exists ? text_of(payload, members.text) : text_of(context, members.comm);
  }

  bool pass_on(const bt_message* message) {
    Event event;
    std::string_view text;
    const bt_clock_snapshot* clock = nullptr;
    switch (bt_.message_get_type(message)) {
      case BT_MESSAGE_TYPE_EVENT:
        text = describe(bt_.message_event_borrow_event_const(message), event);
        clock = bt_.message_event_borrow_default_clock_snapshot_const(message);
        break;
      case BT_MESSAGE_TYPE_PACKET_BEGINNING:
        event.kind = Event::Kind::packet_begin;
        clock = bt_.message_packet_beginning_borrow_default_clock_snapshot_const(message);
        break;
      case BT_MESSAGE_TYPE_PACKET_END:
        event.kind = Event::Kind::packet_end;
        clock = bt_.message_packet_end_borrow_default_clock_snapshot_const(message);
        break;
      default: return true;
    }
    std::int64_t time_ns = 0;
    if (clock == nullptr || bt_.clock_snapshot_get_ns_from_origin(clock, &time_ns) !=
                                BT_CLOCK_SNAPSHOT_GET_NS_FROM_ORIGIN_STATUS_OK)
      return false;
    event.time_ns = static_cast<std::uint64_t>(std::max<std::int64_t>(time_ns, 0));
    event.cycles = bt_.clock_snapshot_get_value(clock);
    return take_(event, text);
  }

  const Library& bt_;
  const EventTaker& take_;
  std::unordered_map<const bt_event_class*, Class> classes_;
  std::string hex_;
};

}  // namespace

std::optional<Error> load_babeltrace() { return library() ? std::nullopt : std::optional(library().error()); }

bool decode_stream(const std::string& folder, const EventTaker& take) {
  const Library& bt = *library();
  bt_graph* graph = bt.graph_create(0);
  bt_value* parameters = bt.value_map_create();
  bt_value* inputs = nullptr;
  bt.value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
  bt.value_array_append_string_element(inputs, folder.c_str());
  const bt_component_source* source = nullptr;
  if (bt.graph_add_source_component(
          graph, bt.plugin_borrow_source_component_class_by_name_const(bt.plugin, "fs"), "source", parameters,
          BT_LOGGING_LEVEL_NONE, &source) != BT_GRAPH_ADD_COMPONENT_STATUS_OK)
    return false;
  if (bt.component_source_get_output_port_count(source) == 0) return true;

  Sink sink(bt, take);
  const auto consume = [](bt_message_iterator* iterator, void* data) {
    return static_cast<Sink*>(data)->consume(iterator);
  };
  const bt_component_sink* component = nullptr;
  return bt.graph_add_simple_sink_component(graph, "sink", nullptr, consume, nullptr, &sink, &component) ==
             BT_GRAPH_ADD_COMPONENT_STATUS_OK &&
         bt.graph_connect_ports(graph, bt.component_source_borrow_output_port_by_index_const(source, 0),
                                bt.component_sink_borrow_input_port_by_index_const(component, 0),
                                nullptr) == BT_GRAPH_CONNECT_PORTS_STATUS_OK &&
         bt.graph_run(graph) == BT_GRAPH_RUN_STATUS_OK;
}

}  // namespace tracedec::lttng
