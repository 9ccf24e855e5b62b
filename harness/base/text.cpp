#include "harness/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace overlap {
namespace {

/// Two letters that changed places count as one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      row[j] = std::min({replace, above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

/// A quarter of the letters may be wrong, or it is the other's start: "size-bytes", "horo".
bool is_slip_for(const std::string& typed, const std::string& name) {
  const auto letters_of = [](std::string word) {
    std::erase(word, '-');
    return word;
  };
  const std::string letters = letters_of(typed);
  return edit_distance(letters, letters_of(name)) <= std::max<std::size_t>(1, letters.size() / 4) ||
         typed.starts_with(name + "-") || (letters.size() >= 3 && name.starts_with(typed));
}

std::string listed(std::vector<std::string> parts, const char* before_last) {
  if (parts.size() < 2) return join(parts, "");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  return join(parts, ", ") + before_last + last;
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

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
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

void add_new_notes(const std::vector<std::string>& from, std::vector<std::string>& to) {
  for (const std::string& note : from) {
    if (std::ranges::count(to, note) == 0) to.push_back(note);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string normal_spelling(std::string_view word) {
  std::string result = lower(trim(word));
  std::ranges::replace(result, '_', '-');
  std::ranges::replace(result, ' ', '-');
  return result;
}

std::string letters_and_digits(std::string_view text) {
  std::string letters = lower(text);
  std::erase_if(letters, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return letters;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& valid) {
  const std::string typed = normal_spelling(word);
  std::vector<std::string> near = valid;
  std::erase_if(near, [&](const auto& name) { return !is_slip_for(typed, normal_spelling(name)); });
  if (near.empty()) return "";
  const auto distance = [&](const auto& name) {
    return edit_distance(typed, normal_spelling(name));
  };
  return fmt::format("; did you mean '{}'?", std::ranges::min(near, {}, distance));
}

std::string unknown_word(std::string_view what, std::string_view word,
                         const std::vector<std::string>& valid) {
  return fmt::format("unknown {} '{}'{} (valid: {})", what, word, did_you_mean(word, valid),
                     join(valid, ", "));
}

std::string printable(std::string_view text) {
  std::string line(text);
  for (char& letter : line) {
    if (letter == '\n' || letter == '\r' || letter == '\t') letter = ' ';
    if (static_cast<unsigned char>(letter) < ' ') letter = '?';
  }
  return without_escapes(line);
}

std::string without_escapes(std::string_view text) {
  constexpr unsigned char kFirstObeyed = 0x05;  // ENQ
  std::string safe;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x80 && byte < 0xA0 && safe.ends_with('\xC2')) {
      safe.back() = '?';  // U+0080 to U+009F are controls too, and U+009B is "ESC ["
      continue;
    }
    const bool control = (byte >= kFirstObeyed && byte < ' ') || byte == 0x7F;
    safe += control && letter != '\n' && letter != '\t' ? '?' : letter;
  }
  return in_reading_order(safe);
}

std::string in_reading_order(std::string text) {
  // U+202A to U+202E, and U+2066 to U+2069.
  for (auto at = text.find('\xE2'); at != text.npos; at = text.find('\xE2', at + 1)) {
    const std::string_view rest = std::string_view(text).substr(at + 1, 2);
    if ((rest >= "\x80\xAA" && rest <= "\x80\xAE") || (rest >= "\x81\xA6" && rest <= "\x81\xA9"))
      text.replace(at, 3, "?");
  }
  return text;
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

std::string one_of_text(std::vector<std::string> choices) {
  return listed(std::move(choices), " or ");
}
std::string all_of_text(std::vector<std::string> parts) {
  return listed(std::move(parts), " and ");
}

std::string some_of_text(std::vector<std::string> parts, std::size_t most) {
  if (const std::size_t all = parts.size(); all > most) {
    parts.resize(most - 1);
    parts.push_back(fmt::format("{} more", all - parts.size()));
  }
  return all_of_text(std::move(parts));
}

std::vector<std::string> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string> lines(1);
  for (const std::string& word : split(text, ' ')) {
    if (lines.back().empty())
      lines.back() = word;
    else if (lines.back().size() + 1 + word.size() > width)
      lines.push_back(word);
    else
      lines.back() += " " + word;
  }
  return lines;
}

}  // namespace overlap
