// A codec's library that is loaded when a picture first needs it. Linking libheif would slow every start, and a wheel
// would have to carry the encoders that it links, some of which are under the GPL.
#pragma once

#include <dlfcn.h>

#include "engine/core/error.h"

namespace dusknet {

class OptionalLibrary {
 public:
  explicit OptionalLibrary(const char* file) : file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {}

  bool is_loaded() const { return handle_ != nullptr; }
  template <class Function>
  Function* function(const char* name) const {
    void* found = dlsym(handle_, name);
    if (found == nullptr) fail(ErrorKind::image, {file_}, "is too old, since it lacks {}; install a later one", name);
    return reinterpret_cast<Function*>(found);
  }

 private:
  const char* file_;
  void* handle_;
};

}  // namespace dusknet
