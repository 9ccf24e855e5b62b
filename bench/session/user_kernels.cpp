#include "bench/session/user_kernels.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "harness/cases/machine.hpp"
#include "harness/cases/variables.hpp"
#include "harness/config/shipped_files.hpp"
#include "harness/ranks/launcher.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

std::vector<ComputeSpec> kernels_of(const Plan& plan) {
  std::vector<ComputeSpec> kernels;
  for (const Case& item : plan.cases)
    std::ranges::copy(kernels_in(item.compute), std::back_inserter(kernels));
  for (const Layer& layer : plan.model) {
    std::ranges::copy(layer.compute, std::back_inserter(kernels));
    std::ranges::copy(layer.forward_compute, std::back_inserter(kernels));
  }
  return kernels;
}

/// Of the file that names the kernels; empty where a flag does.
fs::path folder_that_names_them(const Invocation& invocation, const Plan& plan) {
  if (!plan.model.empty()) return find_model(plan.settings.model).parent_path();
  const bool is_flag = std::ranges::any_of(invocation.sweeps, [](const Sweep& sweep) {
    return sweep.axes.contains("compute") && sweep.axes.at("compute").origin == "--compute";
  });
  return is_flag || invocation.paths.empty() ? ""
                                             : find_config(invocation.paths.front()).parent_path();
}

fs::path first_file(const std::vector<fs::path>& folders, std::string name) {
  // No shell expands it after py: or in a config.
  if (name.starts_with("~/")) name.replace(0, 1, environment_value("HOME"));
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (is_regular_file(folder / name, ignored)) return fs::absolute(folder / name);
  }
  return {};
}

/// Links stay as they are, since one is what makes a virtual environment.
std::string find_interpreter(const Settings& settings) {
  const std::string& name = settings.python;
  std::vector<fs::path> folders = {""};
  if (name.find('/') == std::string::npos) {
    const std::vector<std::string> path = split(environment_value("PATH"), ':');
    folders.assign(path.begin(), path.end());
  }
  const fs::path found = first_file(folders, name);
  if (found.empty() || access(found.c_str(), X_OK) != 0) {
    throw InputError(
        fmt::format("py: kernels need Python, and '{}' is no program{}. Name your job's "
                    "interpreter with --python PATH",
                    name, name.find('/') == std::string::npos ? " on PATH" : ""));
  }
  // Or the launcher would get the blame for ranks that never start.
  const Captured answer = run_and_capture(
      {found, "-c", "import sys; print(sys.version_info >= (3, 9))"}, settings.timeout_s);
  if (answer.text.find("True") == std::string::npos) {
    throw InputError(fmt::format(
        "py: kernels need Python 3.9 or later, and {} is older or does not run it. Name "
        "your job's interpreter with --python PATH",
        found.string()));
  }
  return found;
}

void refuse_secret_arguments(const ComputeSpec& kernel) {
  const bool is_python = has_source(kernel, KernelSource::python);
  const KernelFields fields = split(kernel.text, ':');
  for (std::size_t i = is_python ? 3 : 2; i < fields.size(); ++i) {
    const std::size_t equals = fields[i].find('=');
    const bool is_named = equals != std::string::npos;
    const std::string name = is_named ? fields[i].substr(0, equals) : fields[i - 1];
    const std::string value = is_named ? fields[i].substr(equals + 1) : fields[i];
    std::error_code ignored;
    if (can_name_a_case(is_named || i > 2 ? name : "", value) || fs::exists(value, ignored))
      continue;
    throw InputError(fmt::format(
        "{} of {} may be a secret, and a kernel's arguments are saved in every result file. Put it "
        "in an environment variable, and let the kernel read that",
        is_named ? "the value of " + name : "an argument", kernel.file));
  }
}

}  // namespace

void refuse_secrets(const Plan& plan) {
  for (const ComputeSpec& kernel : kernels_of(plan)) {
    if (!kernel.file.empty()) refuse_secret_arguments(kernel);
  }
  for (const Variables& variables : environments_of(plan.cases)) {
    for (const auto& [name, value] : variables) {
      if (!value || can_name_a_case(name, *value)) continue;
      throw InputError(
          fmt::format("the value of {} may be a secret, and --env is saved in every result file. "
                      "Set it in the shell",
                      name));
    }
  }
}

void find_kernel_files(const Invocation& invocation, Plan& plan) {
  for (const ComputeSpec& kernel : kernels_of(plan)) {
    if (kernel.file.empty() || plan.kernel_files.contains(kernel.file)) continue;
    const fs::path beside = folder_that_names_them(invocation, plan);
    const fs::path found = first_file({beside, "", configs_folder()}, kernel.file);
    if (found.empty()) {
      throw InputError(fmt::format("in '{}': there is no file {}{}", kernel.text, kernel.file,
                                   beside.empty() || fs::path(kernel.file).is_absolute()
                                       ? ""
                                       : " in " + beside.string() + " or the current folder"));
    }
    plan.kernel_files[kernel.file] = found;
  }
}

bool needs_python(const Plan& plan) {
  return std::ranges::any_of(kernels_of(plan), [](const ComputeSpec& kernel) {
    return has_source(kernel, KernelSource::python);
  });
}

Arguments python_rank(const Settings& settings) {
  const fs::path library =
      python_folder() / fmt::format("overlap-bench-{}.so", name_of(settings.backend));
  if (python_folder().empty() || !exists(library))
    throw RunError(
        fmt::format("this installation lacks {}, which py: kernels need", library.string()));
  return {find_interpreter(settings), "-u", python_folder() / "python_rank.py", library};
}

Arguments ending_its_children(Arguments rank, const Plan& plan) {
  // A lone rank that we start is already the child of a keeper.
  if (plan.kernel_files.empty() || (plan.settings.ranks == 1 && !launcher_placement())) return rank;
  rank.insert(rank.begin(), {fs::read_symlink("/proc/self/exe").string(), std::string(kKeepRank)});
  return rank;
}

}  // namespace overlap
