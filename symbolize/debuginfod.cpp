#include "symbolize/debuginfod.h"

#include <cstdlib>
#include <memory>

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <unistd.h>

namespace tracedec::debuginfod {
namespace {

template <typename Function>
Function* function_in(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

std::string fetch(Wanted wanted, const std::string& build_id) {
  const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  if (servers == nullptr || *servers == '\0' || build_id.empty()) return {};
  // It becomes part of a path and of an address.
  if (build_id.find_first_not_of("0123456789abcdef") != std::string::npos) return {};
  // Loaded only now, since it brings some thirty libraries that would slow every start.
  void* library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {};
  auto* begin = function_in<decltype(debuginfod_begin)>(library, "debuginfod_begin");
  auto* end = function_in<decltype(debuginfod_end)>(library, "debuginfod_end");
  auto* find = function_in<decltype(debuginfod_find_executable)>(
      library, wanted == Wanted::executable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
  if (begin == nullptr || end == nullptr || find == nullptr) return {};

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
