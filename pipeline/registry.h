#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/protocol.h"
#include "core/recording.h"
#include "tracedec/result.h"

namespace tracedec {

/// A kind of file that holds a recording.
struct InputFormat {
  std::string_view name;
  bool (*recognises)(Bytes head);
  Result<Recording> (*read)(const std::shared_ptr<File>& file);
};

/// Every format and protocol that there is. Nothing else names one.
struct Registry {
  Registry();

  /// Null if there is none of that name.
  const Protocol* protocol(std::string_view name) const;

  std::vector<InputFormat> formats;
  std::vector<Protocol> protocols;
};

}  // namespace tracedec
