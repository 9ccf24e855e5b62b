#include "harness/config/shipped_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

/// Found from the program's own place, so that an installation can be moved. Empty if there is
/// none.
fs::path own_folder(const char* in_a_build, const char* installed) {
  std::error_code error;
  const fs::path programs = fs::read_symlink("/proc/self/exe", error).parent_path();
  for (const char* const place : {in_a_build, installed}) {
    fs::path folder = fs::canonical(programs / place, error);
    if (is_directory(folder, error)) return folder;
  }
  return {};
}

std::set<fs::path> shipped_in(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(configs_folder() / folder, error)) {
    if (entry.is_regular_file(error) && entry.path().extension() != ".md")
      files.insert(entry.path());
  }
  return files;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  if (configs_folder().empty()) return names;
  for (const fs::path& file : shipped_in(folder)) names.push_back(file.stem());
  return names;
}

/// `folders` are the ways to say where shipped files of this kind are; the first is below configs/.
fs::path find_shipped(const std::string& name, std::string_view kind,
                      const std::vector<fs::path>& folders) {
  std::error_code error;
  // A result folder is often named after its config, and must not hide it.
  const fs::file_status status = fs::symlink_status(name, error);
  if (status.type() != fs::file_type::not_found && !fs::is_directory(name, error)) return name;
  const fs::path typed = fs::path(name).lexically_normal();
  const fs::path configs = configs_folder();
  if (configs.empty() ||
      (typed.has_parent_path() && std::ranges::count(folders, typed.parent_path()) == 0))
    return name;

  for (const fs::path& file : shipped_in(folders[0])) {
    if (file.filename() == typed.filename() || file.stem() == typed.filename()) return file;
  }
  const std::vector<std::string> names = names_in(folders[0]);
  if (exists(status) || names.empty()) return name;
  throw InputError(fmt::format("cannot read {}: No such file or directory. The shipped {} are {}",
                               name, kind, join(names, ", ")));
}

}  // namespace

fs::path configs_folder() { return own_folder("configs", OVERLAP_CONFIGS_FROM_PROGRAMS); }
fs::path python_folder() { return own_folder("python", OVERLAP_PYTHON_FROM_PROGRAMS); }

fs::path exporter_script() { return configs_folder().parent_path() / "scripts/export_model.py"; }

fs::path find_config(const std::string& name) {
  return find_shipped(name, "configs", {"", "configs"});
}

fs::path find_model(const std::string& name) {
  return find_shipped(name, "models", {"models", "configs/models"});
}

std::vector<std::string> shipped_configs() { return names_in(""); }
std::vector<std::string> shipped_models() { return names_in("models"); }

}  // namespace overlap
