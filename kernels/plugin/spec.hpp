#pragma once

#include "harness/cases/compute_spec.hpp"

namespace overlap {

/// A shared library that follows overlap_bench_plugin.h.
struct PluginSpec {
  static constexpr std::string_view kName = "plugin";
  static constexpr std::string_view kForm = "LIBRARY[:ARGUMENT]";
  static constexpr std::string_view kExample = "./libtriad.so:1000000";

  std::string file, argument;

  static PluginSpec parse(const KernelFields& fields);
  std::string format() const;
  static Bytes footprint() { return 0; }
};

/// A Python function that makes a callable. python_rank.py offers it as a plug-in.
struct PythonSpec {
  static constexpr std::string_view kName = "py";
  static constexpr std::string_view kForm = "FILE:FUNCTION[:NAME=VALUE]";
  static constexpr std::string_view kExample = "kernels/llama.py:attention:tokens=2048";

  std::string file;
  std::vector<std::string> call;  // the function, then its keyword arguments

  static PythonSpec parse(const KernelFields& fields);
  std::string format() const;
  static Bytes footprint() { return 0; }
};

}  // namespace overlap
