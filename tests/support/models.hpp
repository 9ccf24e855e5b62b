#pragma once

#include <gtest/gtest.h>

#include "bench/policies/buckets.hpp"

namespace overlap {

inline bool operator==(const Layer& one, const Layer& other) {
  return is_same_work({one}, {other});
}

using Sizes = std::vector<Bytes>;

inline Model model_of(const Sizes& gradients) {
  Model model;
  for (const Bytes bytes : gradients) model.push_back({std::to_string(model.size()), bytes});
  return model;
}

template <typename Call>
std::string refusal(Call call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "it was accepted";
}

#define EXPECT_REFUSED(statement, words)                        \
  do {                                                          \
    const std::string reason = refusal([&] { statement; });     \
    EXPECT_NE(reason.find(words), std::string::npos) << reason; \
  } while (false)

}  // namespace overlap
