#pragma once

#include <algorithm>
#include <filesystem>
#include "bench/nccl_tests/log.hpp"

namespace overlap {

// `report` and `compare` take a path that is a file as an nccl-tests log.

inline bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

inline std::vector<NcclTestsLog> read_logs(const std::vector<std::string>& paths) {
  std::vector<NcclTestsLog> logs;
  for (const std::string& path : paths) {
    if (!is_folder(path)) logs.push_back(read_results(path));
  }
  return logs;
}

inline bool has_log(const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored) && !is_folder(path);
  });
}

}  // namespace overlap
