#include "harness/config/config_file.hpp"

#include "harness/core/files.hpp"

namespace overlap {

Request read_config(const std::filesystem::path& path) {
  const std::string text = read_text_file(path, 16 * kMiB);
  const std::string extension = lower(path.extension().string());
  const bool is_table = extension == ".csv" || extension == ".tsv";
  return is_table ? parse_csv_config(path, text) : parse_toml_config(path, text);
}

}  // namespace overlap
