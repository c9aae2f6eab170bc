#pragma once

#include <map>
#include <string>
#include <tuple>

#include "core/recorded_places.h"
#include "symbolize/symbols/functions.h"

namespace tracedec {

/// Makes functions, scopes and locations from the names that a recording has for code whose image is absent.
class GivenNames {
 public:
  explicit GivenNames(NextIds& ids) : ids_(ids) {}

  /// The place must have names.
  const Location& locate(const RecordedPlace& place);
  const Location& line_in(const Scope& scope, std::string_view file, std::uint32_t line);

 private:
  struct Named {
    std::string name;
    Origin origin;
    Function function{};  // Once it is seen as a real one.
    Scope own{};
  };

  Named& named(const RecordedImage* image, const std::string& name);

  NextIds& ids_;
  std::map<std::pair<const RecordedImage*, std::string>, Named> functions_;
  std::map<std::tuple<const Scope*, const Named*, std::string_view, std::uint32_t>, Scope> copies_;
  std::map<std::tuple<const Scope*, std::string_view, std::uint32_t>, Location> locations_;
};

}  // namespace tracedec
