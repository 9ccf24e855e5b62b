#pragma once

#include "bench/report/fleet.hpp"
#include "bench/results/reported_run.hpp"
#include "harness/output/console.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Their ranking or trend, and then each folder's own report. `unread` are those that could not be
/// read. Throws InputError for CSV of folders whose columns differ.
Report fleet_report(const std::vector<ShownFolder>& folders, const std::vector<Member>& unread,
                    Format format);

/// The rows of a ranking that fit a screen: the first that are `named`, and then the first others.
/// If any is left out, the whole table follows among the details.
void add_ranking(Report& report, const std::string& heading, const Table& view,
                 const std::vector<bool>& named);

/// The answer: the first finding as its verdict, and the next few. The rest are details.
void add_findings(Report& report, std::vector<std::string> findings, Tone tone);

/// "2 of 40 logs need a look: a.log and b.log."
std::string named_sentence(const std::vector<std::string>& names, std::size_t all,
                           std::string_view noun);

}  // namespace overlap
