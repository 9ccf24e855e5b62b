#pragma once

#include <filesystem>

#include "harness/backend/workload.hpp"
#include "kernels/plugin/overlap_bench_plugin.h"
#include "kernels/plugin/spec.hpp"

namespace overlap {

/// A user's kernel, found and not yet set up.
struct FoundPlugin {
  /// These throw RunError.
  FoundPlugin(const UserCode& code, const PluginSpec& spec);
  FoundPlugin(const UserCode& code, const PythonSpec& spec);

  std::string text, argument;
  const overlap_bench_functions* functions = nullptr;
  int (*capture)(void*) = nullptr;
};

/// The calls of the plug-in interface. A back end makes them on the right thread.
class Plugin {
 public:
  /// Ends the run, and so throws.
  using Fail = void (*)(const std::string&);

  /// `place` has all but the argument. Throws Unsupported, or through `fail_with`.
  Plugin(FoundPlugin found, const overlap_bench_kernel& place, Fail fail_with);
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  ~Plugin();

  void launch();
  /// Where the kernel can be a CUDA graph of its own.
  void capture();
  /// After a call has finished. Notes it if the output cannot be checked.
  std::string find_error();

  const std::string& text() const { return found_.text; }
  void add_note(const std::string& note);
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  template <typename Function>
  int call(Function function);
  std::string message() const;
  void fail();

  FoundPlugin found_;
  overlap_bench_kernel kernel_;
  Fail fail_;
  std::vector<std::string> notes_;
  std::filesystem::path folder_;  // where its code has moved to; empty if it has not
  bool has_launched_ = false;
  bool has_failed_ = false;
};

}  // namespace overlap
