#pragma once

#include "harness/base/names.hpp"

namespace overlap {

enum class Format { table, csv, json, markdown, junit };

template <>
inline Names<Format> names() {
  using enum Format;
  return {
      "format",
      {{"table", table}, {"csv", csv}, {"json", json}, {"markdown", markdown}, {"junit", junit}}};
}

}  // namespace overlap
