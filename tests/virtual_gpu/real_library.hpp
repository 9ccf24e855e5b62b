#pragma once

#include <dlfcn.h>
#include <link.h>
#include <string_view>

namespace virtual_gpu {

/// In a Python rank the real libraries are the worker's alone, where RTLD_DEFAULT does not look.
inline void* find_real(const char* name) {
  void* found = dlsym(RTLD_DEFAULT, name);
  for (const link_map* each = _r_debug.r_map; found == nullptr && each != nullptr;
       each = each->l_next) {
    if (std::string_view(each->l_name).find("/libcu") != std::string_view::npos)
      found = dlsym(dlopen(each->l_name, RTLD_LAZY | RTLD_NOLOAD), name);
  }
  return found;
}

}  // namespace virtual_gpu

/// A descriptor call of the real library. Looked up late, since the virtual GPU is also preloaded
/// into the launcher, which has no such library.
#define REAL(function) reinterpret_cast<decltype(&(function))>(virtual_gpu::find_real(#function))
