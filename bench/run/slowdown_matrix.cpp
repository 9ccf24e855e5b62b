#include "bench/run/slowdown_matrix.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <set>
#include "bench/advice/conclusion.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

constexpr std::size_t kMostMatrixRows = 12;

double slowdown_in(const Summary* summary) { return (*summary)[slowdown_figure(*summary)].median; }

/// The signs after each case's figure, padded so that the figures line up.
class Marks {
 public:
  Marks(const std::vector<Summary>& summaries, const Contenders& shown) {
    std::set<const Summary*> picks;
    for (const Contest& contest : contests_in(summaries)) picks.insert(contest.pick);
    for (const Summary* each : shown) {
      std::vector<std::string>& meanings = meanings_[each];
      if (picks.contains(each)) meanings.emplace_back("* recommended.");
      if (each->has(Flag::blocked)) meanings.emplace_back("! some kernels stall.");
      if (each->is_host_limited() || each->has(Flag::shared_gpu))
        meanings.emplace_back("? not to be trusted: see its flags.");
      if (meanings.empty() && each->has(Flag::stamps))
        meanings.emplace_back("~ changed by the CUDA events that time it.");
      width_ = std::max(width_, meanings.size());
    }
  }

  std::string of(const Summary* summary) {
    std::string marks;
    for (const std::string& meaning : meanings_.at(summary))
      marks += *used_.insert(meaning).first->begin();
    marks.resize(width_, ' ');
    return marks;
  }

  /// Of those that were asked for.
  std::string legend() const { return join({used_.begin(), used_.end()}, " "); }

 private:
  std::map<const Summary*, std::vector<std::string>> meanings_;
  std::set<std::string> used_;
  std::size_t width_ = 0;
};

std::string names_of(const Factors& factors) {
  std::vector<std::string> names;
  for (const Factor& factor : factors) names.push_back(factor.name());
  return join(names, ", ");
}

std::string values_in(const Factors& factors, const Summary* summary) {
  std::vector<std::string> values;
  for (const Factor& factor : factors) values.push_back(factor.value_in(summary->item));
  return join(values, ", ");
}

Cell worst_cell(Contenders cases, const Factor& across, const std::string& value, Marks& marks) {
  std::erase_if(cases, [&](const Summary* each) { return across.value_in(each->item) != value; });
  if (cases.empty()) return Cell::number(kNone, 2);
  const Summary* const worst = std::ranges::max(cases, {}, slowdown_in);
  const double slowdown = slowdown_in(worst);
  return Cell::number(slowdown, 2)
      .shown_as(format_number(slowdown, slowdown < 9.995 ? 2 : 1) + marks.of(worst));
}

std::string loads_legend(const Contenders& cases) {
  constexpr std::pair<LoadKind, const char*> kMeanings[] = {
      {LoadKind::sm, "sm:N holds N SMs."},
      {LoadKind::memory, "memory reads and writes memory."},
      {LoadKind::pcie, "pcie copies to the GPU (h2d) or from it (d2h)."},
      {LoadKind::cpu, "cpu:N keeps N threads busy."}};
  Sentences meanings;
  for (const auto& [kind, meaning] : kMeanings) {
    if (std::ranges::count(cases, kind, [](const Summary* each) { return each->item.load.kind; }) >
        0)
      meanings.emplace_back(meaning);
  }
  return paragraph(meanings);
}

/// Drops the settings from `factors`, and the cases that change one, unless none would be left.
bool keep_defaults(Contenders& cases, Factors& factors) {
  const auto changes_one = [&](const Summary* summary) {
    return std::ranges::any_of(factors, [&](const Factor& each) {
      return each.is_setting() && !each.is_default_in(summary->item);
    });
  };
  if (std::ranges::all_of(cases, changes_one)) return false;
  std::erase_if(cases, changes_one);
  std::erase_if(factors, std::mem_fn(&Factor::is_setting));
  return true;
}

}  // namespace

Figure slowdown_figure(const Summary& summary) {
  return summary.item.has_compute() ? &Figures::compute_slowdown : &Figures::comm_slowdown;
}

std::string victim_of(const Summary* summary) {
  const Case& item = summary->item;
  if (item.is_chain()) return format_chain(item.chain);
  return item.has_compute() ? item.compute.text : name_of(item.collective) + " itself";
}

Factor leading_factor(const Factors& factors) {
  return std::ranges::min(factors, {}, [](const Factor& each) {
    if (each.is("load")) return 0;
    if (each.is("size")) return 2;
    if (each.axis->role == AxisRole::setting) return 1;
    return each.is("compute") ? 4 : 3;
  });
}

void add_matrix(Report& report, const std::vector<Summary>& summaries) {
  Contenders cases;
  for (const Summary& each : summaries) {
    const bool has_rival =
        each.item.has_load() || (each.item.has_compute() && each.item.has_collective());
    if (has_rival && !each.item.is_chain() && applies(slowdown_in(&each))) cases.push_back(&each);
  }
  Factors down = varied_factors(cases);
  if (down.empty()) return;  // one case, or several that differ only in how they spell "unset"
  const Factor across =
      leading_factor(down).is("compute") ? Factor{find_axis("size")} : leading_factor(down);
  const bool is_list = has_many_settings(down);
  std::erase_if(down, [&](const Factor& each) { return each == across || each.is("compute"); });
  std::string legend = "Each figure is how many times as long it takes as alone";
  if (is_list && keep_defaults(cases, down))
    legend += ", with the other settings at their defaults";

  auto rows = group_by(cases, [&](const Summary* each) {
    return std::pair(victim_of(each), values_in(down, each));
  });
  if (rows.size() > kMostMatrixRows && !down.empty()) {
    legend += fmt::format(", at the worst {}", names_of(down));
    down.clear();
    rows = group_by(cases, victim_of);
  }

  Marks marks(summaries, cases);
  const auto columns =
      group_by(cases, [&](const Summary* each) { return across.value_in(each->item); });
  Table table;
  for (const Contenders& line : rows) {
    Row row;
    row.add("kernel", victim_of(line.front()));
    if (!down.empty()) row.add(names_of(down), values_in(down, line.front()));
    for (const Contenders& column : columns) {
      const std::string value = across.value_in(column.front()->item);
      row.add(value, worst_cell(line, across, value, marks));
    }
    table.add(std::move(row));
  }
  report.heading("Slowdown by " + across.name());
  report.matrix(table, paragraph({legend + ".", loads_legend(cases), marks.legend()}));
}

}  // namespace overlap
