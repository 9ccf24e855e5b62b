#include "bench/commands/commands.hpp"

#include "bench/nccl_tests/log.hpp"
#include "bench/page/page_file.hpp"
#include "bench/report/fleet_logs.hpp"
#include "bench/report/fleet_report.hpp"
#include "bench/report/folder_page.hpp"
#include "bench/report/folder_reports.hpp"
#include "bench/results/chrome_trace.hpp"
#include "bench/results/saved_run.hpp"
#include "harness/base/files.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/console.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

std::filesystem::path page_path(const Invocation& invocation) {
  if (!invocation.settings.output.empty()) return page_named(invocation.settings.output);
  return invocation.paths.size() == 1
             ? invocation.paths.front() / std::filesystem::path(kReportFile)
             : kReportFile;
}

int report_logs(const Invocation& invocation) {
  if (std::ranges::any_of(invocation.paths, is_folder))
    throw InputError(
        "report takes result folders or nccl-tests logs; to set one against the other, use "
        "compare");
  if (!invocation.settings.output.empty())
    throw InputError(
        "--output: an nccl-tests log makes no page; its report goes to standard output");
  if (!invocation.settings.timeline.empty())
    throw InputError("--timeline: an nccl-tests log holds no timeline");
  print_report(logs_report(invocation.paths), invocation.settings.format, invocation.screen);
  return kExitDone;
}

/// A node that died early leaves a folder that cannot be read, and is just the one to be named.
std::vector<ShownFolder> read_folders(const std::vector<std::string>& names,
                                      std::vector<Member>& unread) {
  std::vector<ShownFolder> folders;
  for (const std::string& name : names) {
    try {
      folders.push_back(read_folder(name));
    } catch (const InputError& error) {
      if (!is_folder(name) || unread.size() + 1 == names.size()) throw;
      unread.push_back(
          {.name = name, .faults = {std::string("could not be read: ") + error.what()}});
    }
  }
  return folders;
}

int show_results(const Invocation& invocation) {
  if (invocation.paths.empty())
    throw InputError(
        "report needs a result folder or an nccl-tests log: overlap-bench report DIR...");
  if (has_log(invocation.paths)) return report_logs(invocation);
  const std::filesystem::path page = page_path(invocation);
  const Format format = invocation.settings.format;
  const std::string& timeline = invocation.settings.timeline;
  if (!timeline.empty() && invocation.paths.size() > 1)
    throw InputError("--timeline takes one folder");
  if (!timeline.empty()) require_trace_path(timeline, invocation.paths.front());
  if (!timeline.empty() &&
      weakly_canonical(absolute(page)) == weakly_canonical(std::filesystem::absolute(timeline)))
    throw InputError("--timeline and the page need a file each");
  std::vector<Member> unread;
  const std::vector<ShownFolder> folders = read_folders(invocation.paths, unread);
  if (!timeline.empty() && folders.front().has_parts())
    throw InputError("--timeline takes one number of ranks, like " +
                     folders.front().runs.front().name);
  Report report = invocation.paths.size() == 1 ? folder_report(folders.front())
                                               : fleet_report(folders, unread, format);
  const bool writes_page = can_write_page(page, !invocation.settings.output.empty());
  if (!timeline.empty()) replace_file(timeline, chrome_trace(folders.front().runs.front()));
  if (writes_page) {
    replace_file(page, html_report(folders, report));
    report.page = page;
  }
  print_report(report, format, invocation.screen);
  return kExitDone;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Show results: one run, a fleet or many nights",
          .intro =
              "Examples:\n  overlap-bench report results/h100-contention\n  overlap-bench report "
              "nodes/* -o fleet.html\n  overlap-bench report pairs/*.log",
          .footer = "Exit codes: 0 done, even if a folder stands apart; 2 bad input.",
          .operands = {"FOLDERS", "folders, which share one report.html; or logs"},
          .options = {setting("output", "the page (default: in the folder, or for several, here)"),
                      setting("format"), setting("timeline")},
          .run = show_results};
}

}  // namespace overlap
