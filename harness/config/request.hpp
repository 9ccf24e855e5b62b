#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "harness/plan/plan.hpp"

namespace overlap {

/// What the user wrote for one key, and where: "--size" or "sweep.toml:7: size".
struct Entry {
  std::vector<std::string> values;
  std::string origin;

  /// Runs `parse`, putting the origin in front of any complaint.
  template <typename Parse>
  auto explain_errors(Parse parse) const {
    try {
      return parse();
    } catch (const InputError& error) {
      throw InputError(origin + ": " + error.what());
    }
  }
  const std::string& only_value() const;
};

using Entries = std::map<std::string, Entry>;

/// The product of some axes, and the machines it applies to.
struct Sweep {
  Entries axes;
  BackendKind backend = BackendKind::automatic;
  int min_ranks = 1;
  int max_ranks = std::numeric_limits<int>::max();
  std::string note;
};

/// A config file or a command line, read but not yet interpreted.
struct Request {
  Entries settings;
  std::vector<Sweep> sweeps;
  std::vector<std::string> notes = {};
};

/// The keys a sweep takes: the axes, and nccl-tests' minbytes, maxbytes and stepfactor.
std::vector<std::string> sweep_keys();

/// Lays `above` over `below`. A size in either spelling replaces a size in the other.
Entries overlay(Entries below, const Entries& above);

}  // namespace overlap
