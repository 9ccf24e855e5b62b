#pragma once

#include <exception>
#include <functional>

namespace overlap {

/// Something that a stream waits for the host to do. Unlike a spinning kernel it takes no SM, and
/// so cannot hold up a cooperative one.
struct HostCall {
  double pause_us = 0;
  std::function<void()> work = {};
  std::exception_ptr failure = {};
};

}  // namespace overlap
