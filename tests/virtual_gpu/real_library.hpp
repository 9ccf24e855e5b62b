#pragma once

#include <dlfcn.h>

/// A descriptor call of the real library. Looked up late, since the virtual GPU is also preloaded
/// into the launcher, which has no such library.
#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_DEFAULT, #function))
