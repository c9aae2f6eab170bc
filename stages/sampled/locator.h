#pragma once

#include <map>
#include <unordered_map>

#include "core/code.h"
#include "core/recorded_samples.h"
#include "core/symbols.h"
#include "core/threads.h"

/// The stages for samples that were recorded as such, with or without call chains.
namespace tracedec::sampled {

struct Located {
  const RecordedSample& recorded;
  const SampledEvent& event;
  std::uint32_t thread;  ///< Small and dense.
  std::string_view comm;
  std::span<const Location* const> stack;  ///< Outermost first.
};

/// Finds each sample's thread, and the source of each address in it.
class Locator {
 public:
  using Visitor = std::function<void(const Located&)>;
  using Filter = std::function<bool(const RecordedSample&)>;

  /// `nowhere` is an image with no code, which stands for addresses that no mapping holds.
  Locator(const SampleSource& source, const Code& code, Symbols& symbols, RecordedSymbols& places,
          const Threads& threads, ImageId nowhere, Filter is_selected)
      : source_(source),
        code_(code),
        symbols_(symbols),
        places_(places),
        threads_(threads),
        nowhere_(nowhere),
        is_selected_(std::move(is_selected)) {}

  const SampleSource& source() const { return source_; }

  /// Of the samples visited so far.
  std::uint32_t thread_count() const { return static_cast<std::uint32_t>(thread_numbers_.size()); }

  /// In file order.
  void for_each(const Visitor& visit) { source_.for_each(locating(visit)); }
  void for_each_arc(const Visitor& visit) {
    if (source_.for_each_arc) source_.for_each_arc(locating(visit));
  }

 private:
  SampleSource::Visitor locating(const Visitor& visit);
  const Location& locate(const AddressSpace& space, std::uint64_t address);

  const SampleSource& source_;
  const Code& code_;
  Symbols& symbols_;
  RecordedSymbols& places_;
  const Threads& threads_;
  ImageId nowhere_;
  Filter is_selected_;
  std::map<std::tuple<std::int32_t, std::int64_t, std::string_view>, std::uint32_t> thread_numbers_;
  std::unordered_map<ImageId, std::unordered_map<std::uint64_t, const Location*>> known_;
};

}  // namespace tracedec::sampled
