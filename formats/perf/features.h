#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/files.h"
#include "formats/perf/attr.h"
#include "formats/perf/bpf_programs.h"
#include "formats/perf/build_ids.h"
#include "formats/perf/file_header.h"

namespace tracedec::perf {

/// What the feature sections say about the machine and the run. Each `add_` returns whether its input was
/// whole, and keeps what was.
class Features {
 public:
  bool add_sections(const File& file, const FileHeader& header);
  bool add_record(Bytes body);

  std::vector<std::pair<std::string, std::string>> facts() const;
  std::string cpuid() const;
  std::string os_release() const;
  bool from_simpleperf() const;

  BuildIds build_ids;
  BpfPrograms bpf_programs;
  std::vector<std::string> event_names;
  PmuNames pmus;
  bool spread_over_folder = false;

 private:
  std::string fact(std::uint64_t feature) const;
  bool add(std::uint64_t feature, Bytes contents);
  bool add_event_names(Bytes contents);
  bool add_pmus(Bytes contents);

  std::map<std::uint64_t, std::string> fact_by_feature_;
};

}  // namespace tracedec::perf
