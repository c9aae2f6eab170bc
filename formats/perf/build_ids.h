#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/files.h"
#include "core/sideband.h"
#include "formats/perf/record.h"

namespace tracedec::perf {

inline constexpr std::size_t build_id_field_size = 20;

/// Reads the field that holds a build id of `size` bytes, as hex. All zeros are no build id.
std::string build_id_text(Bytes field, std::size_t size);

/// The path under which a mapping's build id is listed.
std::string_view listed_path(const MappingRecord& mapping);

/// The build ids that perf lists by path. Each `add_` returns whether its input was whole.
class BuildIds {
 public:
  bool add_record(const RecordHeader& header, Bytes body);
  bool add_section(Bytes section);

  /// Empty if the path is not listed, or is listed with several ids.
  std::string find(const MappingRecord& mapping) const;

 private:
  std::map<std::string, std::string, std::less<>> by_path_;
};

}  // namespace tracedec::perf
