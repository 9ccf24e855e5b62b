#pragma once

#include "bench/trace/device_time.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Adds what the page draws of one GPU: its whole profile, its median step and its longest.
void add_stretches(Value::List& stretches, const GpuTrace& trace, const DeviceTime& time);

std::string trace_page(const Report& report, const Value::List& stretches);

}  // namespace overlap
