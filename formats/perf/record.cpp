#include "formats/perf/record.h"

#include <array>

#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::uint32_t first_kernel_record = 1;
constexpr auto kernel_records =
    std::to_array<std::string_view>({"MMAP",         "LOST",      "COMM",
                                     "EXIT",         "THROTTLE",  "UNTHROTTLE",
                                     "FORK",         "READ",      "SAMPLE",
                                     "MMAP2",        "AUX",       "ITRACE_START",
                                     "LOST_SAMPLES", "SWITCH",    "SWITCH_CPU_WIDE",
                                     "NAMESPACES",   "KSYMBOL",   "BPF_EVENT",
                                     "CGROUP",       "TEXT_POKE", "AUX_OUTPUT_HW_ID"});

constexpr std::uint32_t first_tool_record = 64;
constexpr auto tool_records = std::to_array<std::string_view>({"HEADER_ATTR",
                                                               "HEADER_EVENT_TYPE",
                                                               "HEADER_TRACING_DATA",
                                                               "HEADER_BUILD_ID",
                                                               "FINISHED_ROUND",
                                                               "ID_INDEX",
                                                               "AUXTRACE_INFO",
                                                               "AUXTRACE",
                                                               "AUXTRACE_ERROR",
                                                               "THREAD_MAP",
                                                               "CPU_MAP",
                                                               "STAT_CONFIG",
                                                               "STAT",
                                                               "STAT_ROUND",
                                                               "EVENT_UPDATE",
                                                               "TIME_CONV",
                                                               "HEADER_FEATURE",
                                                               "COMPRESSED",
                                                               "FINISHED_INIT",
                                                               "COMPRESSED2"});

constexpr std::uint32_t first_simpleperf_record = 32769;
constexpr auto simpleperf_records = std::to_array<std::string_view>(
    {"SIMPLEPERF_KERNEL_SYMBOL", "SIMPLEPERF_DSO", "SIMPLEPERF_SYMBOL", "SIMPLEPERF_SPLIT",
     "SIMPLEPERF_SPLIT_END", "SIMPLEPERF_EVENT_ID", "SIMPLEPERF_CALLCHAIN", "SIMPLEPERF_UNWINDING_RESULT",
     "SIMPLEPERF_TRACING_DATA", "SIMPLEPERF_DEBUG"});

}  // namespace

std::optional<std::string_view> record_name(std::uint32_t number) {
  if (number - first_kernel_record < kernel_records.size())
    return kernel_records[number - first_kernel_record];
  if (number - first_tool_record < tool_records.size()) return tool_records[number - first_tool_record];
  if (number - first_simpleperf_record < simpleperf_records.size()) {
    return simpleperf_records[number - first_simpleperf_record];
  }
  return std::nullopt;
}

RecordHeader RecordHeader::parse(Bytes bytes) {
  Cursor fields(bytes);
  const RecordHeader header{.number = fields.u32(), .misc = fields.u16(), .size = fields.u16()};
  return fields.ok() ? header : RecordHeader{};
}

}  // namespace tracedec::perf
