#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/recorded_places.h"
#include "formats/apple/bundle_files.h"
#include "formats/apple/keyed_archive.h"

namespace tracedec::apple {

/// What a .trace bundle knows of the images, functions and threads of one run.
class BundleSymbols {
 public:
  BundleSymbols(BundleFiles& files, std::uint64_t run);

  /// Why there may be no names; empty if all is well.
  const std::string& fault() const { return fault_; }

  /// Its own name, or else that of its process.
  std::string thread_name(std::int32_t pid, std::uint64_t tid) const;

  /// Counts the images that were unloaded before then. While it stays the same, so do the places.
  std::size_t era_of(std::uint64_t time_ns) const;

  RecordedPlace place_of(std::int32_t pid, std::uint64_t time_ns, std::uint64_t address,
                         RecordedPlaces& places);

 private:
  using Object = KeyedArchive::Object;

  /// One segment of code.
  struct Load {
    RecordedImage image{};
    std::string segment{};
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::uint64_t until_ns = UINT64_MAX;
  };
  struct Function {
    std::uint64_t size = 0;
    std::string name{};
  };
  struct Line {
    std::uint64_t size = 0;
    std::string file{};
    std::uint32_t line = 0;
  };
  /// By start.
  struct Names {
    std::map<std::uint64_t, Function> functions{};
    std::map<std::uint64_t, Line> lines{};

    std::vector<RecordedPlace::Name> at(std::uint64_t position) const;
  };
  /// Of one image. Positions count from its __TEXT.
  struct Archive {
    std::map<std::string, std::uint64_t> segments{};
    Names names{};
  };
  struct SharedCache {
    std::string uuid{};
    std::uint64_t base = 0;
  };
  /// Mach's ticks, as Instruments paired them with the run's time.
  struct Clock {
    double ticks = 0;
    double time_ns = 0;
    double ns_per_tick = 0;

    std::uint64_t to_ns(std::uint64_t then) const;
  };

  void read_run(const Object& run);
  void read_stores(const Object& top, const std::string& run);
  void read_old_store(std::int32_t pid, const Object& store);
  SharedCache read_signature(Bytes signature, std::vector<Load>& loads, std::uint64_t base = 0);
  const Load* load_at(std::int32_t pid, std::uint64_t time_ns, std::uint64_t address);
  const Archive& archive_of(const std::string& uuid);

  BundleFiles& files_;
  std::string fault_;
  Clock clock_;
  std::map<std::uint64_t, std::string> thread_names_;
  std::map<std::int32_t, std::string> process_names_;
  std::map<std::int32_t, std::vector<Load>> loads_;
  std::vector<Load> kernel_;
  std::vector<std::uint64_t> unload_times_;
  std::map<std::int32_t, Names> old_names_;  // By address, up to Instruments 10.
  std::map<std::string, Archive> archives_;
};

}  // namespace tracedec::apple
