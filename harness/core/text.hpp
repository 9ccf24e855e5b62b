#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace overlap {

std::string trim(std::string_view text);
std::string lower(std::string_view text);

/// The trimmed pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Folds case, and '_' or ' ' to '-', so that "All_Reduce" is "all-reduce".
std::string normal_spelling(std::string_view word);

/// "unknown WHAT 'WORD'; did you mean 'NEAREST'? (valid: ...)"
std::string unknown_word(std::string_view what, std::string_view word,
                         const std::vector<std::string>& valid);
std::string nearest_spelling(std::string_view word, const std::vector<std::string>& valid);

/// {0, 1, 2, 5} is "0-2,5".
std::string format_ranges(std::vector<int> numbers);

/// "1 rank", "2 ranks".
std::string counted(std::size_t count, std::string_view noun);

/// Quotes a word for a POSIX shell, where it needs quoting.
std::string shell_word(std::string_view word);

}  // namespace overlap
