#include "symbolize/debuginfod.h"

#include <cstdlib>
#include <memory>

#include <elfutils/debuginfod.h>
#include <unistd.h>

#include "core/late_library.h"

namespace tracedec::debuginfod {

std::string fetch(Wanted wanted, const std::string& build_id) {
  const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  if (servers == nullptr || *servers == '\0' || build_id.empty()) return {};
  // It becomes part of a path and of an address.
  if (build_id.find_first_not_of("0123456789abcdef") != std::string::npos) return {};
  LateLibrary library(DEBUGINFOD_SONAME);
  auto* begin = library.find<decltype(debuginfod_begin)>("debuginfod_begin");
  auto* end = library.find<decltype(debuginfod_end)>("debuginfod_end");
  auto* find = library.find<decltype(debuginfod_find_executable)>(
      wanted == Wanted::executable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
  if (!library.is_whole()) return {};

  const std::unique_ptr<debuginfod_client, decltype(end)> client(begin(), end);
  char* path = nullptr;
  const int descriptor =
      client ? find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path) : -1;
  if (descriptor < 0) return {};
  close(descriptor);
  const std::unique_ptr<char, decltype(&std::free)> owned(path, std::free);
  return path;
}

}  // namespace tracedec::debuginfod
