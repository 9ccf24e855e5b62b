#include "bench/page/page_file.hpp"

#include <unistd.h>
#include "harness/base/errors.hpp"
#include "harness/base/files.hpp"
#include "harness/output/console.hpp"

namespace overlap {

std::filesystem::path page_named(std::filesystem::path chosen) {
  std::error_code ignored;
  if (is_directory(chosen, ignored)) return chosen / kReportFile;
  // The page is replaced each time, which must not happen to a file of another kind.
  if (chosen.extension() != ".html")
    throw InputError("--output: name a folder that exists, or a file ending in .html");
  return chosen;
}

bool can_write_page(const std::filesystem::path& page, bool named) {
  const std::filesystem::path folder = absolute(page).parent_path();
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    const std::string reason = folder.string() + ": " + system_reason();
    if (named) throw InputError("--output: cannot write in " + reason);
    print_notice("wrote no page, as it cannot write in " + reason + ". -o names another place");
    return false;
  }
  try {
    require_replaceable(page, "a page", marked_with(kPageMark));
  } catch (const InputError& error) {
    throw InputError(std::string("the page (-o): ") + error.what());
  }
  return true;
}

}  // namespace overlap
