#include "pipeline/registry.h"

#include <algorithm>
#include <ranges>

#include "decoders/coresight/etm4/protocol.h"
#include "decoders/coresight/opencsd/protocols.h"
#include "decoders/custom.h"
#include "decoders/intel_pt/protocol.h"
#include "formats/apple/bundle.h"
#include "formats/apple/export.h"
#include "formats/coresight/snapshot.h"
#include "formats/counts/file.h"
#include "formats/custom/reader.h"
#include "formats/lttng/reader.h"
#include "formats/oprofile/reader.h"
#include "formats/oprofile/report.h"
#include "formats/perf/reader.h"

namespace tracedec {

namespace {

template <auto Read>
Result<Recording> without_options(const std::shared_ptr<File>& file, const std::string& folder,
                                  const Options& /*options*/) {
  return Read(file, folder);
}

}  // namespace

Registry::Registry() {
  formats.push_back({"perf.data", perf::recognises, without_options<perf::read>, "data"});
  formats.push_back({"snapshot", coresight::recognises_snapshot, without_options<coresight::read_snapshot>,
                     "snapshot.ini"});
  formats.push_back({"xctrace export", apple::recognises_export, apple::read_export});
  formats.push_back({"LTTng trace", lttng::recognises, lttng::read_file});
  formats.push_back({"opreport --xml", oprofile::recognises_report, oprofile::read_report});
  formats.push_back({"counts", counts_file::recognises, without_options<counts_file::read>});

  folder_formats.push_back({".trace bundle", apple::is_bundle, apple::read_bundle});
  folder_formats.push_back({"oprofile_data", oprofile::holds_samples, oprofile::read_folder});
  folder_formats.push_back({"LTTng session", lttng::holds_traces, lttng::read_folder});

  protocols.push_back(pt::protocol());
  protocols.push_back(etm4::protocol("etm4"));
  protocols.push_back(etm4::protocol("ete"));
  std::ranges::copy(opencsd::protocols(), std::back_inserter(protocols));
}

Registry::Registry(const Extensions& extensions) : Registry() {
  for (const CustomFormat& format : extensions.formats | std::views::reverse) {
    const auto read = [&format](const std::shared_ptr<File>& file, const std::string&, const Options&) {
      return custom::read(format, file);
    };
    formats.insert(formats.begin(), {format.name, format.recognises, read});
  }
  for (const CustomDecoder& decoder : extensions.decoders | std::views::reverse)
    protocols.insert(protocols.begin(), custom::protocol(decoder));
}

const Protocol* Registry::protocol(std::string_view name) const {
  const auto found = std::ranges::find(protocols, name, &Protocol::name);
  return found != protocols.end() ? &*found : nullptr;
}

}  // namespace tracedec
