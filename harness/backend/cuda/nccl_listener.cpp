#include "harness/backend/cuda/nccl_listener.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "harness/backend/nccl_files.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/machine.hpp"

namespace overlap {
namespace {

constexpr const char* kStartUp = "INIT";  // which logs nothing once a size has been warmed up

/// Makes NCCL read its NCCL_DEBUG variables again. Older versions lack it.
void (*reset_function())() {
  return reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "ncclResetDebugInit"));
}

}  // namespace

void NcclListener::start(bool insists) {
  const std::string level = lower(environment_value("NCCL_DEBUG"));
  const bool is_brief = level == "warn" || level == "version";
  if (!insists && !level.empty() && !(is_brief && environment_value("NCCL_DEBUG_FILE").empty()))
    return;
  setenv("NCCL_DEBUG", "INFO", 1);
  listen_to(kStartUp);
}

std::string NcclListener::text() const {
  const std::scoped_lock lock(mutex_);
  return earlier_ + (file_ ? file_->text() : "");
}

// A new file each time, since NCCL empties the one that it opens.
std::string NcclListener::listen_to(const char* subsystem) {
  auto next = std::make_unique<MemoryFile>();
  setenv("NCCL_DEBUG_SUBSYS", subsystem, 1);
  setenv("NCCL_DEBUG_FILE", next->path().c_str(), 1);
  if (file_) reset_function()();
  const std::scoped_lock lock(mutex_);
  const std::string text = file_ ? file_->text() : "";
  file_ = std::move(next);
  return text;
}

std::optional<std::string> NcclListener::tuning_during(const std::function<void()>& collectives) {
  if (!file_ || reset_function() == nullptr) {
    collectives();  // other ranks may be listening
    return std::nullopt;
  }
  const auto keep = [&](const std::string& text) {
    const std::scoped_lock lock(mutex_);
    earlier_ += text;
  };
  keep(listen_to("TUNING,REG"));  // which log in every collective, and so only for these
  collectives();
  std::string tuning = listen_to(kStartUp);
  for (const std::string& warning : warnings_in_log(tuning)) keep(warning + "\n");
  return tuning;
}

}  // namespace overlap
