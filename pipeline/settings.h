#pragma once

#include <span>
#include <string_view>

#include "tracedec/options.h"

namespace tracedec {

/// One of `Options` as text, for the command line and the C API alike.
struct Setting {
  std::string_view name;
  std::string_view syntax;
  /// False if the text does not fit the syntax.
  bool (*apply)(std::string_view text, Options& options);
};

std::span<const Setting> settings();

/// Null if there is none.
const Setting* setting_called(std::string_view name);

}  // namespace tracedec
