#include "bench/report/fleet_report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include "bench/advice/case_tables.hpp"
#include "bench/report/folder_reports.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

using Members = std::vector<const Member*>;
using Folders = std::vector<ShownFolder>;

std::string what_else_changed(const Folders& folders, const Member& before, const Member& after) {
  const auto environment_of = [&](const Member& member) {
    return describe_environment(
        std::ranges::find(folders, member.name, &ShownFolder::name)->runs.back().manifest);
  };
  auto earlier = environment_of(before);
  auto later = environment_of(after);
  for (const auto& [name, value] : later) earlier.try_emplace(name, "(unset)");
  std::vector<std::string> changes;
  for (const auto& [name, value] : earlier) {
    const std::string& now = later.try_emplace(name, "(unset)").first->second;
    if (now != value) changes.push_back(fmt::format("{} from {} to {}", name, value, now));
  }
  return changes.empty() ? "Nothing that is recorded changed then."
                         : "Changed then: " + join(changes, "; ") + ".";
}

/// Each host's folders by date. Hosts with a fault come first, and then the slowest.
std::vector<Members> by_host(const std::vector<Member>& all) {
  Members members;
  for (const Member& each : all) members.push_back(&each);
  sort_by(members, [](const Member* each) { return each->created; });
  std::vector<Members> hosts = group_by(members, [](const Member* each) { return each->host; });
  sort_by(hosts, [](const Members& nights) {
    std::vector<double> times;
    for (const Member* each : nights) times.push_back(each->time.relative);
    return std::pair(nights.back()->faults.empty(), -std::fmax(median(times), 0));
  });
  return hosts;
}

/// Says where one kind of time changed for good, and takes that from the nights that it explains.
void tell_of_step(const Folders& folders, std::vector<Member>& nights, Standing Member::* which,
                  std::set<std::string>& told, std::vector<std::string>& sentences) {
  std::vector<Member*> timed;
  std::vector<double> times;
  for (Member& each : nights) {
    if (!applies((each.*which).relative)) continue;
    timed.push_back(&each);
    times.push_back((each.*which).relative);
  }
  const std::optional<ChangePoint> step = find_step(times);
  if (!step) return;
  const Member& first = *timed[step->first];
  if (told.insert(first.name).second) {
    sentences.push_back(fmt::format("Things changed with {}: from then on, the {} {}. {}",
                                    first.full_name(), which == &Member::link ? "link" : "work",
                                    times_as_long(step->ratio),
                                    what_else_changed(folders, *timed[step->first - 1], first)));
  }
  for (std::size_t i = 0; i < timed.size(); ++i) {
    const double neighbour = times[i < step->first ? step->first - 1 : step->first];
    if (std::abs(std::log(times[i] / neighbour)) < std::abs(std::log(step->ratio)) / 2)
      (timed[i]->*which).apart.clear();
  }
}

/// Empty where no folder stands apart, and no host has changed.
std::vector<std::string> findings_in(const Folders& folders, const std::vector<Members>& hosts) {
  std::vector<std::string> findings;
  for (const Members& host : hosts) {
    std::vector<Member> nights;
    for (const Member* each : host) nights.push_back(*each);
    std::set<std::string> told;
    tell_of_step(folders, nights, &Member::time, told, findings);
    tell_of_step(folders, nights, &Member::link, told, findings);
    std::ranges::transform(nights, std::back_inserter(findings), outlier_sentence);
  }
  std::erase(findings, "");
  return findings;
}

Row origin_row(const Member& member, bool is_outlier) {
  Row row;
  row.add("folder", member.name);
  row.add("host", member.host);
  row.add("created", member.created);
  row.add("outlier", is_outlier ? "yes" : "");
  return row;
}

Table members_table(const std::vector<Members>& hosts) {
  Table table;
  for (const Members& nights : hosts) {
    for (const Member* each : nights) {
      Row row = origin_row(*each, each->is_outlier());
      row.add("relative_time", Cell::ratio({each->time.relative}));
      row.add("relative_link_time", Cell::ratio({each->link.relative}));
      table.add(std::move(row));
    }
  }
  return table;
}

/// Every command's table has the column `case`. Only a sweep's has several numbers of ranks.
Table with_origins(const Table& rows, const ShownFolder& folder, const Member& member) {
  if (rows.rows().empty()) return {};
  std::set<std::pair<int, std::string>> apart;
  for (const auto& [work, own] : member.cases) {
    if (member.time.apart.contains(work) || member.link.apart.contains(work)) apart.insert(own);
  }
  const Table keys = rows.view({{"", "case"}, {"", folder.has_parts() ? "ranks" : "case"}});
  Table origins;
  for (const auto& key : keys.rows()) {
    const int ranks = folder.has_parts() ? static_cast<int>(key[1].value().median)
                                         : facts_of(folder.runs.front().manifest).ranks;
    origins.add(origin_row(
        member, !member.faults.empty() || apart.contains({ranks, key[0].for_programs()})));
  }
  return rows.beside(origins);
}

void add_first_screen(Report& report, const Folders& folders, const std::vector<Member>& members) {
  const std::vector<Members> hosts = by_host(members);
  const std::vector<std::string> findings = findings_in(folders, hosts);
  std::vector<std::string> conclusions = fault_sentences(members);
  std::ranges::copy(findings, std::back_inserter(conclusions));
  if (findings.empty()) conclusions.push_back(spread_sentence(members, "folder"));
  const Table table = members_table(hosts);
  const auto known = static_cast<std::size_t>(std::ranges::count_if(
      hosts, [](const Members& nights) { return !nights.front()->host.empty(); }));
  std::vector<std::string> titles;
  for (const ShownFolder& folder : folders)
    add_new_notes({title(facts_of(folder.runs.back().manifest))}, titles);
  report.title(fmt::format("{} from {}: {}", counted(members.size(), "folder"),
                           counted(known, "host"), join(titles, "; ")));
  std::vector<bool> named;
  std::vector<std::string> names;
  for (const Members& nights : hosts) {
    for (const Member* each : nights) {
      named.push_back(each->is_outlier() ||
                      (known == 1 && each == nights.back()));  // the latest night
      if (each->is_outlier()) names.push_back(each->name);
    }
  }
  add_ranking(
      report, known == 1 ? "Trend, by date" : "Hosts, the slowest first",
      table
          .view({{"folder", "folder"},
                 {"host", "host"},
                 {"created", "created"},
                 {"time", "relative_time", "1.10 is 10% slower than the typical folder"},
                 {"link", "relative_link_time", "the same for the collectives alone"},
                 {"outlier", "outlier", "it stands apart, failed, or could not be compared"}})
          .without_empty_columns(),
      named);
  std::vector<std::string> answer = conclusions;
  if (!names.empty())
    answer.insert(answer.begin(), named_sentence(names, members.size(), "folder"));
  add_findings(report, answer, names.empty() && findings.empty() ? Tone::fine : Tone::act);
  report.fields = {{"conclusions", conclusions}, {"ranking", table}};
  report.asides = fault_sentences(members);
}

}  // namespace

void add_ranking(Report& report, const std::string& heading, const Table& view,
                 const std::vector<bool>& named) {
  constexpr std::size_t kMostRows = 6;
  std::vector<std::size_t> shown(named.size());
  std::iota(shown.begin(), shown.end(), 0);
  sort_by(shown, [&](std::size_t row) { return !named[row]; });
  shown.resize(std::min(shown.size(), kMostRows));
  std::ranges::sort(shown);
  const bool is_cut = shown.size() < named.size();
  report.begin(Part::summary);
  report.heading(is_cut ? fmt::format("{} ({} of {})", heading, shown.size(), named.size())
                        : heading);
  report.table(view.only_rows(shown));
  if (!is_cut) return;
  report.begin(Part::details);
  report.heading(heading);
  report.table(view);
}

void add_findings(Report& report, std::vector<std::string> findings, Tone tone) {
  constexpr std::size_t kMost = 4;
  std::string verdict = std::move(findings.front());
  findings.erase(findings.begin());
  if (const std::size_t all = findings.size(); all > kMost) {
    report.begin(Part::details);
    report.section("Every finding", findings);
    findings.resize(kMost - 1);
    findings.push_back(
        fmt::format("There are {} more findings, which --verbose shows.", all - findings.size()));
  }
  report.begin(Part::answer);
  report.verdict(std::move(verdict), tone);
  report.items(findings);
}

std::string named_sentence(const std::vector<std::string>& names, std::size_t all,
                           std::string_view noun) {
  constexpr std::size_t kMostNamed = 10;
  return fmt::format("{} of {} {} a look: {}.", names.size(), counted(all, noun),
                     names.size() == 1 ? "needs" : "need", some_of_text(names, kMostNamed));
}

Report fleet_report(const Folders& folders, const std::vector<Member>& unread, Format format) {
  std::vector<Member> members = members_of(folders);
  std::ranges::copy(unread, std::back_inserter(members));
  Report report;
  add_first_screen(report, folders, members);
  report.begin(Part::details);

  Value::List parts;
  Members without_rows;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Member& member = members[i];
    Report part;
    Table rows;
    if (i < folders.size()) {
      if (format == Format::csv && member.kind != members.front().kind)
        throw InputError("--format csv takes folders of one command, since their columns differ");
      part = folder_report(folders[i], {"From " + member.full_name()});
      rows = with_origins(part.rows, folders[i], member);
    }
    if (rows.rows().empty()) without_rows.push_back(&member);
    report.append(part);
    if (format == Format::csv) report.rows.append(rows);
    for (Field& field : part.fields) {
      if (field.name == "cases" || field.name == "causes" || field.name == "finalists")
        field.value = rows;
    }
    part.add_fields({{"folder", member.name},
                     {"host", member.host},
                     {"created", member.created},
                     {"outlier", member.is_outlier()}});
    parts.emplace_back(part.fields);
  }
  // A script that looks for outliers in the CSV must find those that measured nothing, too.
  for (const Member* member : without_rows)
    report.rows.add_sparse(origin_row(*member, member->is_outlier()));
  report.add_fields({{"folders", parts}});
  return report;
}

}  // namespace overlap
