// The folder of `-g 2,4,8`: an ordinary result folder inside it for each number of ranks.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace overlap {

/// Where the run of that many ranks goes.
std::filesystem::path part_for(const std::filesystem::path& folder, int ranks);

/// The numbers of ranks that the folder was made for, or none if it holds one run itself. Throws
/// InputError.
std::vector<int> rank_counts_in(const std::filesystem::path& folder);

/// The folder itself, or those of its parts that were started. Throws InputError if none was.
std::vector<std::string> runs_in(const std::string& folder);

/// Makes the folder, or checks that it is the one to resume. Throws InputError.
void open_for_parts(const std::filesystem::path& folder, const std::vector<int>& rank_counts,
                    const std::string& command, bool resume);

/// Whether a run was started there. Throws InputError for a link, which could lead anywhere.
bool holds_inner_run(const std::filesystem::path& part);

}  // namespace overlap
