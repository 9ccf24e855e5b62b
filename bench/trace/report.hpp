#pragma once

#include "bench/trace/arrivals.hpp"
#include "bench/trace/comm_timeline.hpp"
#include "bench/trace/kernel_slowdown.hpp"
#include "bench/trace/traced_model.hpp"
#include "harness/model/plan.hpp"

// What `trace` prints. CSV has no room for notes, so the caller shows them on standard error.
namespace overlap::inline trace {

using Notes = std::vector<std::string>;

std::string devices_report(const std::vector<DeviceTime>& devices,
                           const std::vector<Arrival>& arrivals, const Notes& notes, Format format);

/// What limits the study, for the notes.
Notes kernel_notes(const KernelStudy& study);
std::string kernels_report(const KernelStudy& study, const Notes& notes, Format format);

std::string timelines_report(const std::vector<TimelineSummary>& timelines, const Notes& notes,
                             Format format);

std::string model_csv(const Model& model);
std::string exported_model_report(const TracedModel& traced, const std::string& trace_file,
                                  const std::string& model_file, const Notes& notes, Format format);

}  // namespace overlap::inline trace
