#pragma once

#include <vector>

#include "bench/trace/readers/chrome_event.hpp"
#include "bench/trace/readers/trace_source.hpp"

namespace overlap {

struct ChromeFile {
  ChromeHeader header;
  bool unterminated = false;  // a bare array that was never closed
  std::size_t damaged_events = 0;
  std::vector<std::string> notes;  // on the damage
};

/// Hands every whole event to `sink`, holding only a block of the file at a time. `text` is what
/// has been read already. Throws InputError, or NotATrace.
ChromeFile read_chrome_file(TraceSource& source, std::string text, EventSink sink);

}  // namespace overlap
