#include "kernels/plugin/reference.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "harness/base/json.hpp"
#include "harness/figures/sample.hpp"
#include "harness/ranks/watchdog.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

fs::path working_folder() {
  std::error_code ignored;
  return fs::current_path(ignored);
}

// Read before any kernel is loaded. The paths that the user typed start from here.
const fs::path kFirstFolder = working_folder();

/// A process has one working folder, and a kernel may change it. While this lives the process is in
/// the kernel's folder, and afterwards in ours again.
class InKernelsFolder {
 public:
  explicit InKernelsFolder(fs::path& folder) : folder_(folder) {
    if (!folder_.empty()) move_to(folder_);
  }
  InKernelsFolder(const InKernelsFolder&) = delete;
  InKernelsFolder& operator=(const InKernelsFolder&) = delete;
  ~InKernelsFolder() {
    folder_ = working_folder();
    if (folder_ == kFirstFolder)
      folder_.clear();
    else
      move_to(kFirstFolder);
  }

 private:
  static void move_to(const fs::path& folder) {
    std::error_code ignored;  // whoever opens a file next will say that it is missing
    fs::current_path(folder, ignored);
  }

  fs::path& folder_;
};

/// For a cell of a result file.
std::string one_line(const std::string& text) {
  std::string line = printable(text);
  std::ranges::replace(line, kNoteSeparator, '/');
  return line;
}

}  // namespace

FoundPlugin::FoundPlugin(const UserCode& code, const PluginSpec& spec)
    : text(text_of(spec)), argument(spec.argument) {
  // Never closed: CUDA and OpenMP keep pointers into a library until the process ends.
  void* const library = dlopen(code.files.at(spec.file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw RunError(fmt::format("cannot load {}: {}", text, dlerror()));
  const auto entry =
      reinterpret_cast<decltype(&overlap_bench_plugin)>(dlsym(library, "overlap_bench_plugin"));
  if (entry == nullptr) {
    throw RunError(fmt::format(
        "{} does not define overlap_bench_plugin(); see overlap_bench_plugin.h", spec.file));
  }
  functions = entry();
  if (functions != nullptr &&
      (functions->version < 1 || functions->version > OVERLAP_BENCH_PLUGIN_VERSION)) {
    throw RunError(
        fmt::format("{} is a plug-in of version {}, and this overlap-bench has version {}",
                    spec.file, functions->version, OVERLAP_BENCH_PLUGIN_VERSION));
  }
  if (functions == nullptr || functions->set_up == nullptr || functions->launch == nullptr ||
      functions->tear_down == nullptr)
    throw RunError(fmt::format("{} must give set_up, launch and tear_down", spec.file));
}

FoundPlugin::FoundPlugin(const UserCode& code, const PythonSpec& spec) : text(text_of(spec)) {
  if (code.python == nullptr)
    throw RunError(text + " needs ranks that overlap-bench started in Python");
  argument = code.files.at(spec.file) + "\n" + join(spec.call, "\n");
  functions = static_cast<const overlap_bench_functions*>(code.python->functions);
  capture = code.python->capture;
}

template <typename Function>
int Plugin::call(Function function) {
  const LibraryCall inside("the kernel's own code");
  kernel_.message[0] = '\0';
  return function(&kernel_);
}

std::string Plugin::message() const {
  const std::string text =
      trim(as_utf8({kernel_.message, strnlen(kernel_.message, sizeof kernel_.message)}));
  return text.empty() ? "it gave no reason" : text;
}

void Plugin::fail() {
  has_failed_ = true;
  fail_(fmt::format("{} failed: {}", text(), message()));
}

Plugin::Plugin(FoundPlugin found, const overlap_bench_kernel& place, Fail fail_with)
    : found_(std::move(found)), kernel_(place), fail_(fail_with) {
  kernel_.argument = found_.argument.c_str();
  const InKernelsFolder inside(folder_);
  const int status = call(found_.functions->set_up);
  if (status == OVERLAP_BENCH_SKIPPED) throw Unsupported(text() + ": " + one_line(message()));
  if (status != OVERLAP_BENCH_OK) fail();
}

Plugin::~Plugin() {
  const InKernelsFolder inside(folder_);
  if (!has_failed_) found_.functions->tear_down(&kernel_);
}

void Plugin::launch() {
  // All calls but the first are timed, so a kernel that has not moved by then pays no system call.
  std::optional<InKernelsFolder> inside;
  if (!has_launched_ || !folder_.empty()) inside.emplace(folder_);
  has_launched_ = true;
  // The host back end goes on with its queue after a failure.
  if (!has_failed_ && call(found_.functions->launch) != OVERLAP_BENCH_OK) fail();
}

void Plugin::capture() {
  if (found_.capture == nullptr) return;
  const InKernelsFolder inside(folder_);
  const int status = call(found_.capture);
  if (status == OVERLAP_BENCH_FAILED) fail();
  if (status == OVERLAP_BENCH_SKIPPED)
    add_note("Python launches each call, since it is no CUDA graph: " + message());
}

std::string Plugin::find_error() {
  const InKernelsFolder inside(folder_);
  const bool has_check = found_.functions->check != nullptr;
  const int status = has_check ? call(found_.functions->check) : OVERLAP_BENCH_SKIPPED;
  if (status == OVERLAP_BENCH_OK) return "";
  if (status != OVERLAP_BENCH_SKIPPED) return text() + ": " + one_line(message());
  add_note(fmt::format("{}{}", kUncheckedNote, has_check ? message() : "the plug-in has no check"));
  return "";
}

void Plugin::add_note(const std::string& note) { add_new_notes({one_line(note)}, notes_); }

}  // namespace overlap
