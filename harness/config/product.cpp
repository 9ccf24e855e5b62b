#include "harness/config/product.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

using Values = std::vector<std::string>;

/// "A=1,2" and "B=3" give "A=1;B=3" and "A=2;B=3".
Values combinations_of_variables(const Values& pieces) {
  std::map<std::string, Values> settings;
  Values whole;  // "none", or several variables already joined, as in a case's name
  std::string name;
  for (const std::string& piece : pieces) {
    const std::size_t equals = piece.starts_with('=') ? std::string::npos : piece.find('=');
    if (equals != std::string::npos) name = trim(piece.substr(0, equals));
    if (name.empty() || piece == "none" || split_unescaped(piece, ';').size() > 1) {
      whole.push_back(piece);
    } else {
      settings[name].push_back(equals == std::string::npos ? name + "=" + piece : piece);
    }
  }
  Values joined = settings.empty() ? Values{} : Values{""};
  for (const auto& [variable, values] : settings) {
    require_room(joined.size() * values.size());
    Values grown;
    for (const std::string& before : joined) {
      for (const std::string& value : values)
        grown.push_back(before + (before.empty() ? "" : ";") + value);
    }
    joined = std::move(grown);
  }
  whole.insert(whole.end(), joined.begin(), joined.end());
  return whole;
}

Values spelled_out(const Axis& axis, const std::string& value) {
  if (axis.type == ValueType::policy) return policies_named(value);
  const std::size_t dots = value.find("..");
  if (dots == std::string::npos || !axis.takes_bytes()) return {value};
  return size_series(parse_bytes(value.substr(0, dots)), parse_bytes(value.substr(dots + 2)), 2);
}

/// NCCL_IB_HCA=mlx5_0,mlx5_1 is two cases here, and one value with two NICs in a shell.
void note_split_lists(const Entry& env, std::vector<std::string>& notes) {
  std::vector<Values> settings;  // each is NAME=first, then the other values
  for (const std::string& piece : split_unescaped(join(env.values, ","), ',')) {
    if (settings.empty() || (!piece.starts_with('=') && piece.find('=') != std::string::npos))
      settings.emplace_back();
    if (piece != "unset" && piece != "none") settings.back().push_back(piece);
  }
  for (const Values& values : settings) {
    if (values.size() < 2) continue;
    const std::string name = trim(values[0].substr(0, values[0].find('=')));
    const bool excludes = values[0].find("=^") != std::string::npos;
    if (!takes_a_list(name) && !excludes) continue;
    const std::string note = fmt::format(
        "Each value of {} is a case of its own. For one list, put a backslash before its commas, "
        "in single quotes: {}.",
        name, shell_word(join(values, "\\,")));
    add_new_notes({note}, notes);
  }
}

Values values_of(const Axis& axis, const Entry& entry) {
  Values values;
  for (const std::string& list : entry.values) {
    if (axis.takes_number()) refuse_comma_in_number(list, axis.takes_bytes());
    for (const std::string& value : split_unescaped(list, ',')) {
      if (value.empty()) throw InputError(fmt::format("'{}' has an empty value", list));
      std::ranges::copy(spelled_out(axis, value), std::back_inserter(values));
    }
  }
  return axis.type == ValueType::variables ? combinations_of_variables(values) : values;
}

}  // namespace

void require_room(std::size_t cases) {
  if (cases > kMostCases)
    throw InputError(fmt::format("the sweep has more than {} cases; split it", kMostCases));
}

Values size_series(Bytes first, Bytes last, Bytes factor) {
  if (first > last) {
    throw InputError(fmt::format("the range runs backwards, from {} to {}", format_bytes(first),
                                 format_bytes(last)));
  }
  Values sizes;
  for (Bytes size = first; size <= last; size *= factor) sizes.push_back(format_bytes(size));
  return sizes;
}

std::vector<Case> product(const Entries& entries) {
  std::vector<Case> cases(1);
  for (const Axis& axis : axes()) {
    const auto found = entries.find(axis.name);
    if (found == entries.end()) continue;
    const Entry& entry = found->second;
    entry.explain_errors([&] {
      const Values values = values_of(axis, entry);
      require_room(cases.size() * values.size());
      std::vector<Case> grown;
      for (const Case& base : cases) {
        for (const std::string& value : values) axis.set(grown.emplace_back(base), value);
      }
      cases = std::move(grown);
    });
  }
  return cases;
}

std::vector<Sweep> sweeps_that_apply(const std::vector<Sweep>& sweeps, BackendKind backend,
                                     int ranks, std::vector<std::string>& notes) {
  std::vector<Sweep> chosen;
  for (const Sweep& sweep : sweeps) {
    if (sweep.backend != BackendKind::automatic && sweep.backend != backend) continue;
    if (ranks < sweep.min_ranks || ranks > sweep.max_ranks) continue;
    chosen.push_back(sweep);
    if (!sweep.note.empty()) notes.push_back(sweep.note);
    if (sweep.axes.contains("env")) note_split_lists(sweep.axes.at("env"), notes);
  }
  if (backend == BackendKind::host &&
      std::ranges::count(sweeps, BackendKind::cuda, &Sweep::backend) == std::ssize(sweeps)) {
    throw InputError(fmt::format(
        "no sweep in the config applies to the host back end: it needs an NVIDIA GPU. --backend "
        "cuda --dry-run lists its cases, and this measures the CPUs:\n    {}",
        kRunsAnywhere));
  }
  if (chosen.empty()) {
    throw InputError(
        fmt::format("no sweep in the config applies to the {} back end with {}; see its backend, "
                    "min-ranks and max-ranks keys",
                    name_of(backend), counted(static_cast<std::size_t>(ranks), "rank")));
  }
  return chosen;
}

}  // namespace overlap
