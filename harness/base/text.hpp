#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace overlap {

std::string trim(std::string_view text);
std::string lower(std::string_view text);
bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// Those that `to` lacks, in their order.
void add_new_notes(const std::vector<std::string>& from, std::vector<std::string>& to);

/// "a, b or c".
std::string one_of_text(std::vector<std::string> choices);

/// "a, b and c".
std::string all_of_text(std::vector<std::string> parts);

/// As all_of_text, or "a, b and 7 more" where there are over `most`.
std::string some_of_text(std::vector<std::string> parts, std::size_t most);

/// Folds case, and '_' or ' ' to '-', so that "All_Reduce" is "all-reduce".
std::string normal_spelling(std::string_view word);

/// Its ASCII letters, in lower case, and its digits: "Grand Total:" is "grandtotal".
std::string letters_and_digits(std::string_view text);

/// "unknown WHAT 'WORD'; did you mean 'NEAREST'? (valid: ...)", with the question as did_you_mean.
std::string unknown_word(std::string_view what, std::string_view word,
                         const std::vector<std::string>& valid);
/// "; did you mean 'NEAREST'?" where the word could be a slip for a valid one, and otherwise empty.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& valid);

/// One line that a terminal shows as it is: control characters become '?', and line breaks spaces.
std::string printable(std::string_view text);
/// Lines with nothing in them that a terminal would obey.
std::string without_escapes(std::string_view text);
/// The signs that reverse the text after them become '?'.
std::string in_reading_order(std::string text);

/// Breaks at spaces. A word that is longer than `width` has a line to itself.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

/// {0, 1, 2, 5} is "0-2,5".
std::string format_ranges(std::vector<int> numbers);

/// "1 rank", "2 ranks".
std::string counted(std::size_t count, std::string_view noun);

/// Quotes a word for a POSIX shell, where it needs quoting.
std::string shell_word(std::string_view word);

}  // namespace overlap
