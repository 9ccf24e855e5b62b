#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap {

/// The spellings of an enum's values. A value's first spelling is the one that is printed.
template <typename Enum>
struct Names {
  struct Spelling {
    std::string_view text;
    Enum value;
  };
  std::string_view what;
  std::vector<Spelling> spellings;
};

/// From the `spellings_of` that stands beside each enum that users type.
template <typename Enum>
Names<Enum> names() {
  return spellings_of(Enum{});
}

template <typename Enum>
std::string name_of(Enum value) {
  for (const auto& spelling : names<Enum>().spellings) {
    if (spelling.value == value) return std::string(spelling.text);
  }
  throw std::logic_error("an enum value has no name");
}

/// One for each value.
template <typename Enum>
std::vector<std::string> printed_names() {
  std::vector<std::string> printed;
  for (const auto& spelling : names<Enum>().spellings) {
    if (spelling.text == name_of(spelling.value)) printed.emplace_back(spelling.text);
  }
  return printed;
}

template <typename Enum>
Enum parse_name(std::string_view text) {
  const Names<Enum> table = names<Enum>();
  const std::string typed = normal_spelling(text);
  for (const auto& spelling : table.spellings) {
    if (spelling.text == typed) return spelling.value;
  }
  throw InputError(unknown_word(table.what, text, printed_names<Enum>()));
}

/// "a (default), b or c".
inline std::string choices_text(std::vector<std::string> choices, std::string_view by_default) {
  for (std::string& choice : choices) choice += choice == by_default ? " (default)" : "";
  return one_of_text(std::move(choices));
}

}  // namespace overlap
