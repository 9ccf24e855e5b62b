#include "harness/config/expand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/contest/factors.hpp"

namespace overlap {
namespace {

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

std::vector<Case> with_defaults(Entries entries, BackendKind backend) {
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
    if (draft.item.total == 0) {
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
  for (const auto& [key, bytes] : {std::pair("size", item.size), {"total", item.total}}) {
    if (bytes % element_bytes(item.dtype) != 0) {
      throw refuse(key, fmt::format("{} bytes is not a whole number of {} elements", bytes,
                                    name_of(item.dtype)));
    }
  }
  if (item.total > item.size * kMostMessages) {
    throw refuse("size", fmt::format("total {} in sizes of {} is more than {} messages a round; "
                                     "raise the size or lower the total",
                                     total, size, kMostMessages));
  }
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

void validate_sweeps(const std::vector<Sweep>& sweeps) {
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
