#include "harness/core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace overlap {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string trim(std::string_view text) {
  // The last is the no-break space that spreadsheets and web pages leave behind.
  constexpr std::string_view kSpaces[] = {" ", "\t", "\r", "\n", "\xC2\xA0"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return std::string(text);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) result += separator;
    result += parts[i];
  }
  return result;
}

std::string normal_spelling(std::string_view word) {
  std::string result = lower(trim(word));
  std::ranges::replace(result, '_', '-');
  std::ranges::replace(result, ' ', '-');
  return result;
}

std::string nearest_spelling(std::string_view word, const std::vector<std::string>& valid) {
  const std::string typed = normal_spelling(word);
  return std::ranges::min(valid, {}, [&](const std::string& name) {
    // "size_bytes" is nearer to "size" than to anything its edit distance suggests.
    return std::pair(!typed.starts_with(name), edit_distance(typed, name));
  });
}

std::string unknown_word(std::string_view what, std::string_view word,
                         const std::vector<std::string>& valid) {
  return fmt::format("unknown {} '{}'; did you mean '{}'? (valid: {})", what, word,
                     nearest_spelling(word, valid), join(valid, ", "));
}

std::string format_ranges(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  std::vector<std::string> ranges;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] <= numbers[last] + 1) ++last;
    ranges.push_back(numbers[first] == numbers[last]
                         ? std::to_string(numbers[first])
                         : fmt::format("{}-{}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return join(ranges, ",");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_word(std::string_view word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./%@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace overlap
