#pragma once

namespace overlap {

/// The page around its data, which CMake puts together from html/ and Vega's package.
extern const char* const kPageBeforeData;
extern const char* const kPageAfterData;

}  // namespace overlap
