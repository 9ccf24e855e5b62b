#pragma once

#include "harness/backend/backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// Works for as long as its argument returns true, and returns how much it did.
using Busy = std::function<double(const std::function<bool()>&)>;

/// Threads that are busy while a run lasts, on `cpus` or, if that is empty, on the rank's own. It
/// achieves what they did for each second that passed.
std::unique_ptr<Load> make_thread_load(int threads, const std::vector<int>& cpus, Busy busy,
                                       std::vector<std::string> notes);

/// Threads that spin while a run lasts. It achieves their CPU time over the time that passed, in
/// cores.
std::unique_ptr<Load> make_cpu_load(const Backend& backend, const LoadSpec& spec);

}  // namespace overlap
