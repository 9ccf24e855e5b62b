#include "harness/config/sweeps.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <set>

#include "harness/cases/axes.hpp"
#include "harness/contest/factors.hpp"

namespace overlap {
namespace {

using Values = std::vector<std::string>;

constexpr const char* kKeysOfAChain[] = {"pieces", "imbalance"};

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

using Values = std::vector<std::string>;

/// A case, and the entries to blame if it turns out to be impossible.
struct Draft {
  Case item;
  const Entries* entries;
};

/// Turns nccl-tests' -b, -e and -f into a size entry.
Entries with_size_entry(Entries entries) {
  const auto first = entries.extract("minbytes");
  const auto last = entries.extract("maxbytes");
  const auto step = entries.extract("stepfactor");
  if (!first && !last && !step) return entries;
  const Entry& given = (first ? first : last ? last : step).mapped();
  given.explain_errors([&] {
    if (entries.contains("size")) throw InputError("give the sizes this way or as size, not both");
    if (!first || !last) throw InputError("needs both minbytes (-b) and maxbytes (-e)");
  });
  const auto bytes_of = [](const Entry& entry) {
    return entry.explain_errors([&] { return parse_bytes(entry.only_value()); });
  };
  Bytes factor = 2;
  if (step) {
    const Entry& entry = step.mapped();
    factor = static_cast<Bytes>(
        entry.explain_errors([&] { return parse_integer(entry.only_value(), 2, 1024); }));
  }
  const Bytes smallest = bytes_of(first.mapped());
  const Bytes largest = bytes_of(last.mapped());
  entries["size"] = {given.explain_errors([&] { return size_series(smallest, largest, factor); }),
                     given.origin};
  return entries;
}

Values default_kernels(BackendKind backend) {
  if (backend == BackendKind::cuda) {
    return {"bn-bwd:64x256x56x56:nhwc:fp16", "bn-bwd:64x256x56x56:nchw:fp16",
            "gemm:4096x4096x4096:fp16"};
  }
  return {"bn-bwd:8x64x56x56:nhwc:fp32", "bn-bwd:8x64x56x56:nchw:fp32", "gemm:384x384x384:fp32"};
}

std::vector<Bytes> default_sizes(const Case& item, BackendKind backend) {
  const Bytes largest = backend == BackendKind::cuda ? 64 * kMiB : 4 * kMiB;
  const Bytes top = item.total == 0 ? largest : std::min(largest, item.total);
  std::vector<Bytes> sizes;
  for (const Bytes share : {64U, 16U, 4U, 1U}) {
    const bool wanted = item.has_collective() ? top / share >= kKiB : share == 4;
    if (wanted && top % (4 * share) == 0) sizes.push_back(top / share);
  }
  return sizes.empty() ? std::vector{top} : sizes;
}

std::vector<Case> chains_of(Entries entries) {
  for (const char* key :
       {"compute", "collective", "size", "total", "calls", "release", "order", "pulse"}) {
    if (entries.contains(key)) {
      throw InputError(
          fmt::format("{}: does not go with a chain ({}), which says what runs and when",
                      entries.at(key).origin, entries.at("chain").origin));
    }
  }
  entries.try_emplace("pieces", Entry{{"1,2,4,8"}, "--pieces"});
  std::vector<Case> cases = product(entries);
  if (!std::ranges::all_of(cases, &Case::is_chain))
    throw InputError(entries.at("chain").origin + ": leave it out where there is none");
  const auto is_uneven = [](const Case& item) { return item.imbalance > 1; };
  const auto routes = [](const Case& item) {
    return has_collective(item.chain, CollectiveKind::all_to_all);
  };
  if (std::ranges::any_of(cases, is_uneven) && std::ranges::none_of(cases, routes))
    throw InputError(entries.at("imbalance").origin + ": needs a chain with an all-to-all");
  return cases;
}

std::vector<Case> with_defaults(Entries entries, BackendKind backend) {
  if (entries.contains("chain")) return chains_of(entries);
  for (const char* key : kKeysOfAChain) entries.erase(key);
  entries.try_emplace("compute", Entry{default_kernels(backend), "--compute"});
  std::vector<Case> cases = product(entries);
  if (entries.contains("size")) return cases;
  std::vector<Case> sized;
  for (const Case& base : cases) {
    for (const Bytes size : default_sizes(base, backend)) sized.emplace_back(base).size = size;
  }
  return sized;
}

/// Sizes are only comparable at one total, so the default comes from the series' largest size.
void fill_default_totals(std::vector<Draft>& drafts, BackendKind backend) {
  std::map<std::string, Bytes> largest;
  for (const Draft& draft : drafts) {
    Bytes& size = largest[series_name(draft.item)];
    size = std::max(size, draft.item.size);
  }
  const Bytes least = backend == BackendKind::cuda ? 256 * kMiB : 0;
  for (Draft& draft : drafts) {
    if (draft.item.total == 0 && !draft.item.is_chain()) {
      draft.item.total = std::max(least, 4 * largest[series_name(draft.item)]);
    }
  }
}

void require_possible(const Draft& draft) {
  const Case& item = draft.item;
  const auto refuse = [&](const char* key, const std::string& reason) {
    auto blamed = draft.entries->find(key);
    if (blamed == draft.entries->end()) blamed = draft.entries->find("total");
    return InputError(blamed == draft.entries->end() ? reason
                                                     : blamed->second.origin + ": " + reason);
  };
  const auto require_whole_elements = [&](const char* key, Bytes bytes) {
    if (bytes % element_bytes(item.dtype) == 0) return;
    throw refuse(key, fmt::format("{} bytes is not a whole number of {} elements", bytes,
                                  name_of(item.dtype)));
  };
  for (const ChainStage& stage : item.chain) require_whole_elements("chain", stage.bytes);
  const std::string size = format_bytes(item.size);
  const std::string total = format_bytes(item.total);
  if (item.total > kMostBytes) {
    throw refuse("size", fmt::format("the default total, {}, is over the limit of {}; set total",
                                     total, format_bytes(kMostBytes)));
  }
  if (!item.has_collective() && !item.load_replaces_collective()) return;
  if (item.size > item.total) {
    throw refuse("size", fmt::format("size {} is larger than total {}", size, total));
  }
  require_whole_elements("size", item.size);
  require_whole_elements("total", item.total);
  if (item.total > item.size * kMostMessages) {
    throw refuse("size", fmt::format("total {} in sizes of {} is more than {} messages a round; "
                                     "raise the size or lower the total",
                                     total, size, kMostMessages));
  }
}

/// The busiest rank cannot get all the tokens. Where other cases can run, such a one is skipped.
void check_imbalance(const std::vector<Case>& cases, int ranks, std::vector<std::string>& notes) {
  const auto is_impossible = [&](const Case& item) {
    return item.imbalance > 1 && item.imbalance >= ranks &&
           has_collective(item.chain, CollectiveKind::all_to_all);
  };
  const auto found = std::ranges::find_if(cases, is_impossible);
  if (found == cases.end()) return;
  const std::string fault = fmt::format("--imbalance {} must be less than the number of ranks, {}",
                                        found->imbalance, ranks);
  if (std::ranges::all_of(cases, is_impossible)) throw InputError(fault);
  notes.push_back(fault + ", so its cases are skipped.");
}

/// No setting can be advised unless it was measured against doing nothing.
void add_default_settings(std::vector<Case>& cases) {
  std::set<std::string> seen;
  for (const Case& item : cases) seen.insert(case_name(item));
  for (const std::vector<Case>& rivals : group_by_contest(cases)) {
    for (const Case& item :
         joined_by_defaults(rivals, varied_factors(rivals, recorded_environment()))) {
      if (seen.insert(case_name(item)).second) cases.push_back(item);
    }
    require_room(cases.size());
  }
}

std::vector<Case> cases_of(const std::vector<Sweep>& sweeps, BackendKind backend) {
  std::vector<Entries> entries;
  for (const Sweep& sweep : sweeps) entries.push_back(with_size_entry(sweep.axes));
  std::vector<Draft> drafts;
  for (const Entries& each : entries) {
    for (const Case& item : with_defaults(each, backend)) drafts.push_back({item, &each});
    require_room(drafts.size());
  }
  fill_default_totals(drafts, backend);
  std::vector<Case> cases;
  std::set<std::string> seen;
  for (const Draft& draft : drafts) {
    require_possible(draft);
    if (seen.insert(case_name(draft.item)).second) cases.push_back(draft.item);
  }
  return cases;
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

void validate_sweeps(const std::vector<Sweep>& sweeps) {
  const auto naming = [&](const char* key) {
    return std::ranges::find_if(sweeps, [&](const Sweep& each) { return each.axes.contains(key); });
  };
  for (const char* key : kKeysOfAChain) {
    if (naming(key) != sweeps.end() && naming("chain") == sweeps.end())
      throw InputError(naming(key)->axes.at(key).origin +
                       ": needs a chain, like --chain all-gather:32M+gemm:2048x7168x8192:bf16");
  }
  std::map<std::tuple<BackendKind, int, int>, std::size_t>
      counts;  // of the sweeps that must run together
  for (const Sweep& sweep : sweeps) {
    // The host's smaller default total refuses nothing that a GPU's would allow.
    const BackendKind backend =
        sweep.backend == BackendKind::cuda ? BackendKind::cuda : BackendKind::host;
    require_room(counts[{sweep.backend, sweep.min_ranks, sweep.max_ranks}] +=
                 cases_of({sweep}, backend).size());
  }
}

Expansion expand_sweeps(const std::vector<Sweep>& sweeps, BackendKind backend, int ranks) {
  Expansion expansion;
  const std::vector<Sweep> chosen = sweeps_that_apply(sweeps, backend, ranks, expansion.notes);
  std::vector<Case> cases = cases_of(chosen, backend);
  check_imbalance(cases, ranks, expansion.notes);
  add_default_settings(cases);
  for (const auto& series : group_by_series(cases)) {
    expansion.cases.insert(expansion.cases.end(), series.begin(), series.end());
  }
  if (std::ranges::none_of(expansion.cases, [](const Case& item) {
        return item.has_compute() || item.has_collective();
      })) {
    throw InputError("compute and collective are both none, so there is nothing to measure");
  }
  return expansion;
}

}  // namespace overlap
