#pragma once

#include <variant>
#include "bench/trace/comm_timeline.hpp"
#include "bench/trace/gpu_trace.hpp"
#include "bench/trace/readers/chrome_event.hpp"

namespace overlap {

using Trace = std::variant<GpuTrace, CommTimeline>;

/// Gathers what one tool writes in Chrome's trace format. It is shown every event of a file.
class ChromeDialect {
 public:
  virtual ~ChromeDialect() = default;

  virtual void add(const ChromeEvent& event) = 0;
  virtual bool recognised() const = 0;
  virtual Trace finish(const ChromeHeader& header) = 0;
};

}  // namespace overlap
