#pragma once

#include "bench/explain/causes.hpp"

namespace overlap::inline explain {

struct Remedy {
  std::string advice;
  std::string command;  // that tests it on the same case
};

Remedy remedy_for(CauseKind cause, const Summary& real, const RunFacts& facts);

}  // namespace overlap::inline explain
