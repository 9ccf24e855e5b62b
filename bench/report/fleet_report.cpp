#include "bench/report/fleet_report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/report/fleet.hpp"
#include "bench/report/kinds.hpp"
#include "bench/run/report.hpp"
#include "harness/base/group_by.hpp"
#include "harness/base/sort_by.hpp"
#include "harness/base/text.hpp"
#include "harness/results/heading.hpp"

namespace overlap::inline report {
namespace {

using Members = std::vector<Member>;

std::string host_of(const Member& member) { return member.folder->host(); }

std::string member_name(const Member& member) {
  return fmt::format("{} ({}, {})", member.folder->name, host_of(member), member.folder->created());
}

std::string times_as_long(double ratio) {
  return ratio >= 1 ? fmt::format("takes {:.2f}x as long", ratio)
                    : fmt::format("is {:.2f}x as fast", 1 / ratio);
}

std::string what_else_changed(const Member& before, const Member& after) {
  auto earlier = describe_environment(before.folder->runs.back().manifest);
  auto later = describe_environment(after.folder->runs.back().manifest);
  for (const auto& [name, value] : later) earlier.try_emplace(name, "(unset)");
  std::vector<std::string> changes;
  for (const auto& [name, value] : earlier) {
    const std::string& now = later.try_emplace(name, "(unset)").first->second;
    if (now != value) changes.push_back(fmt::format("{} from {} to {}", name, value, now));
  }
  return changes.empty() ? "Nothing that is recorded changed then."
                         : "Changed then: " + join(changes, "; ") + ".";
}

/// Each host's folders by date, and the slowest host first.
std::vector<Members> by_host(Members members) {
  sort_by(members, [](const Member& each) { return each.folder->created(); });
  std::vector<Members> hosts = group_by(members, host_of);
  sort_by(hosts, [](const Members& nights) {
    std::vector<double> times;
    for (const Member& each : nights) times.push_back(each.relative_time);
    return -std::fmax(median(times), 0);
  });
  return hosts;
}

std::vector<std::string> fleet_conclusions(const std::vector<Members>& hosts) {
  std::vector<std::string> sentences;
  std::vector<double> compared;
  for (Members nights : hosts) {
    std::erase_if(nights, [](const Member& each) { return !applies(each.relative_time); });
    std::vector<double> times;
    for (const Member& each : nights) times.push_back(each.relative_time);
    compared.insert(compared.end(), times.begin(), times.end());
    const std::optional<Step> step = find_step(times);
    if (step) {
      sentences.push_back(
          fmt::format("Things changed with {}: from then on, the work {}. {}",
                      member_name(nights[step->first]), times_as_long(step->ratio),
                      what_else_changed(nights[step->first - 1], nights[step->first])));
    }
    for (std::size_t i = 0; i < nights.size(); ++i) {
      const Member& each = nights[i];
      // The step has spoken for the nights that are like their neighbours.
      const bool is_of_the_step =
          step &&
          std::abs(std::log(times[i] / times[i < step->first ? step->first - 1 : step->first])) <
              std::abs(std::log(step->ratio)) / 2;
      if (each.apart.empty() || is_of_the_step) continue;
      sentences.push_back(fmt::format("Outlier: {} {} as the others, in {} of {}.",
                                      member_name(each), times_as_long(each.apart_by),
                                      each.apart.size(), counted(each.shared_cases, "case")));
    }
  }
  if (!sentences.empty()) return sentences;
  if (compared.empty()) return {"The folders have no case in common, so nothing is compared."};
  return {fmt::format("{}. The slowest takes {:.2f}x as long as the fastest.",
                      compared.size() < 3 ? "An outlier takes three folders to tell"
                                          : "No one folder stands apart from the rest",
                      percentile(compared, 1) / percentile(compared, 0))};
}

Row origin_row(const Member& member, bool is_outlier) {
  Row row;
  row.add("folder", member.folder->name);
  row.add("host", host_of(member));
  row.add("created", member.folder->created());
  row.add("outlier", is_outlier ? "yes" : "");
  return row;
}

Table members_table(const std::vector<Members>& hosts) {
  Table table;
  for (const Members& nights : hosts) {
    for (const Member& each : nights) {
      Row row = origin_row(each, !each.apart.empty());
      row.add("relative_time", Cell::ratio({each.relative_time}));
      table.add(std::move(row));
    }
  }
  return table;
}

/// Every command's table has the column `case`. Only a sweep's has several numbers of ranks.
Table with_origins(const Table& rows, const Member& member) {
  if (rows.rows().empty()) return {};
  const bool has_parts = member.folder->has_parts();
  const Table keys = rows.view({{"", "case"}, {"", has_parts ? "ranks" : "case"}});
  Table origins;
  for (const auto& key : keys.rows()) {
    const int ranks = has_parts ? static_cast<int>(key[1].value().median)
                                : facts_of(member.folder->runs.front().manifest).ranks;
    origins.add(origin_row(member, member.apart.contains({ranks, key[0].for_programs()})));
  }
  return rows.beside(origins);
}

void add_first_screen(Report& report, const Members& members) {
  const std::vector<Members> hosts = by_host(members);
  const std::vector<std::string> conclusions = fleet_conclusions(hosts);
  const Table table = members_table(hosts);
  report.heading(
      fmt::format("{} from {}", counted(members.size(), "folder"), counted(hosts.size(), "host")));
  const auto title_of = [](const Member& each) {
    return title(facts_of(each.folder->runs.back().manifest));
  };
  for (const Members& alike : group_by(members, title_of)) report.item(title_of(alike.front()));
  report.section("Conclusions", conclusions);
  report.heading(hosts.size() == 1 ? "Trend, by date" : "Hosts, the slowest first");
  report.table(table
                   .view({{"folder", "folder"},
                          {"host", "host"},
                          {"created", "created"},
                          {"time", "relative_time",
                           "over the typical folder's, in the cases that they share"},
                          {"outlier", "outlier", "its time stands apart from the others'"}})
                   .without_empty_columns());
  report.fields = {{"conclusions", conclusions}, {"ranking", table}};
}

}  // namespace

Report fleet_report(const std::vector<ShownFolder>& folders, Format format) {
  const Members members = compare_members(folders);
  Report report;
  add_first_screen(report, members);
  std::vector<std::string> names;
  for (const ShownFolder& folder : folders) names.push_back(folder.name);
  fold_details(report, names);

  Value::List parts;
  for (const Member& member : members) {
    const ShownFolder& folder = *member.folder;
    if (format == Format::csv &&
        folder.runs.front().manifest.kind != folders.front().runs.front().manifest.kind)
      throw InputError("--format csv takes folders of one command, since their columns differ");
    Report part = folder_report(folder, {"From " + member_name(member)});
    const Table rows = with_origins(part.rows, member);
    report.append(part);
    if (format == Format::csv) report.rows.append(rows);
    for (Field& field : part.fields) {
      if (field.name == "cases" || field.name == "causes" || field.name == "finalists")
        field.value = rows;
    }
    part.add_fields({{"folder", folder.name},
                     {"host", folder.host()},
                     {"created", folder.created()},
                     {"outlier", !member.apart.empty()}});
    parts.emplace_back(part.fields);
  }
  report.add_fields({{"folders", parts}});
  return report;
}

}  // namespace overlap::inline report
