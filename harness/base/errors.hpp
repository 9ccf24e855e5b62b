#pragma once

#include <stdexcept>

namespace overlap {

inline constexpr int kExitDone = 0;
inline constexpr int kExitRegression = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitRunFailed = 3;

/// The user can fix this by changing what they typed. Exit code 2.
class InputError : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// The machine or a library failed. Ends every rank, exit code 3.
class RunError : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// This machine cannot do what a case asks. The ranks agree to skip the case.
class Unsupported : public std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace overlap
