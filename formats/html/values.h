#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/report.h"

/// The pieces that the page's JSON document is put together from. It is written as text, so that each part
/// knows its size.
namespace tracedec::html {

/// The most bytes for each part that grows with the program. With the timeline, the notes and the template,
/// a page stays under 10 MB.
inline constexpr std::size_t room_for_functions = 2'500'000;
inline constexpr std::size_t room_for_flames = 1'200'000;
inline constexpr std::size_t room_for_source = 2'800'000;

/// A JSON string that cannot end the script element that it is in. Control characters are spelled out, and
/// a very long text is cut.
std::string string_of(std::string_view text, std::size_t longest = 1000);

std::string array_of(std::span<const std::string> items);

/// The weights that a profile has.
class Scales {
 public:
  explicit Scales(const Report& report);

  const std::vector<Weight>& all() const { return weights_; }
  /// An array in the order of `all`.
  std::string json(const Weights& weights) const;
  /// The greatest share of the whole, by any weight.
  double importance(const Weights& weights) const;

 private:
  std::vector<Weight> weights_;
  Weights sum_;
};

}  // namespace tracedec::html
