#include "cli/plugins.h"

#include <dlfcn.h>
#include <fmt/core.h>

namespace tracedec::cli {

std::optional<Error> load_plugins(Request& request) {
  for (const std::string& path : request.plugins) {
    // Without a slash, the system's folders would be searched.
    const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      return Error{
          fmt::format("{}: cannot load as a plug-in ({}); give a shared library that is built "
                      "against this tracedec's headers",
                      path, dlerror())};
    }
    void* entry = dlsym(library, "tracedec_plugin");
    if (entry == nullptr) {
      return Error{fmt::format(
          "{}: has no function tracedec_plugin; define it as <tracedec/extensions.h> declares it", path)};
    }
    reinterpret_cast<decltype(&tracedec_plugin)>(entry)(request.options.extensions);
  }
  return std::nullopt;
}

}  // namespace tracedec::cli
