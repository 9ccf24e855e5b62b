#include "harness/config/config_file.hpp"

#include "harness/base/files.hpp"
#include "harness/config/shipped_files.hpp"

namespace overlap {

Request read_config(const std::filesystem::path& name) {
  const std::filesystem::path path = find_config(name);
  const std::string text = read_text_file(path, 16 * kMiB);
  const std::string extension = lower(path.extension().string());
  const bool is_table = extension == ".csv" || extension == ".tsv";
  Request request = is_table ? parse_csv_config(path, text) : parse_toml_config(path, text);
  // A model is looked for beside the config that names it first.
  if (const auto model = request.settings.find("model"); model != request.settings.end()) {
    std::string& file = model->second.values.front();
    std::error_code ignored;
    if (is_regular_file(path.parent_path() / file, ignored)) file = path.parent_path() / file;
  }
  return request;
}

}  // namespace overlap
