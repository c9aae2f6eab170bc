#pragma once

#include <dlfcn.h>

namespace tracedec {

/// A shared library that is loaded only when it is needed, since each one that is linked slows every start.
/// It stays loaded.
class LateLibrary {
 public:
  explicit LateLibrary(const char* soname) : handle_(dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {}

  bool is_loaded() const { return handle_ != nullptr; }
  /// Whether it has all the functions that were asked for.
  bool is_whole() const { return is_whole_; }

  template <typename Function>
  Function* find(const char* name) {
    void* found = is_loaded() ? dlsym(handle_, name) : nullptr;
    is_whole_ = is_whole_ && found != nullptr;
    return reinterpret_cast<Function*>(found);
  }

 private:
  void* handle_;
  bool is_whole_ = true;
};

}  // namespace tracedec
