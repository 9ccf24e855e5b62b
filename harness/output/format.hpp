#pragma once

#include "harness/base/names.hpp"

namespace overlap {

enum class Format { table, csv, json, markdown, junit };

inline Names<Format> spellings_of(Format /*tag*/) {
  using enum Format;
  return {
      "format",
      {{"table", table}, {"csv", csv}, {"json", json}, {"markdown", markdown}, {"junit", junit}}};
}

}  // namespace overlap
