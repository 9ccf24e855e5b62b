#include "bench/policies/report.hpp"

#include <fmt/format.h>

#include "bench/policies/frameworks.hpp"

namespace overlap::inline policies {
namespace {

Table bucket_table(const Model& model, const std::vector<Bucket>& buckets, PolicyKind kind) {
  Table table;
  for (const Bucket& bucket : buckets) {
    Row row;
    row.add("bucket", Cell::count(table.rows().size()));
    row.add("bytes", Cell::count(bucket.bytes()));
    row.add("tensors", Cell::count(bucket.pieces.size()));
    row.add("first", model[bucket.pieces.front().layer].name);
    row.add("last", model[bucket.pieces.back().layer].name);
    row.add("after", model[bucket.after_layer].name);
    if (has_cycle(kind)) {
      row.add("delay_us", Cell::number(bucket.delay_us, 1));
      row.add("copied", bucket.copied ? "yes" : "no");
    }
    if (has_credit(kind)) row.add("offset_bytes", Cell::count(bucket.pieces.front().offset));
    table.add(std::move(row));
  }
  return table;
}

std::string settings_text(const PolicySpec& policy, const Job& job) {
  std::string text = name_of(policy.kind);
  if (!has_bucket_size(policy.kind)) return text;
  const PolicySpec applied = as_applied(policy, job);
  text += fmt::format(", {}size {}", policy.bucket == 0 ? "default " : "",
                      format_bytes(applied.bucket));
  if (const Bytes first = framework_of(policy.kind).first_size; policy.bucket == 0 && first > 0) {
    text += fmt::format(" ({} for the first)", format_bytes(first));
  }
  if (has_cycle(policy.kind)) text += ", cycle " + format_time(applied.cycle_us);
  if (has_credit(policy.kind)) {
    text += applied.credit == 0 ? ", no scheduling" : ", credit " + format_bytes(applied.credit);
  }
  return text;
}

}  // namespace

Report buckets_report(const Model& model, const PolicySpec& policy, const Job& job,
                      const std::vector<Bucket>& buckets, const std::vector<std::string>& notes) {
  Report report;
  report.rows = bucket_table(model, buckets, policy.kind);
  report.heading(fmt::format("{}: {} bytes of {} gradients in {}", settings_text(policy, job),
                             gradient_bytes(model), name_of(job.dtype),
                             counted(buckets.size(), "collective")));
  report.table(report.rows,
               "first, last: the layers that it holds. after: the layer that it waits for.");
  report.items(notes);
  report.fields = {{"policy", name_of(policy.kind)},
                   {"settings", settings_text(policy, job)},
                   {"gradient_bytes", gradient_bytes(model)},
                   {"notes", notes},
                   {"buckets", report.rows}};
  report.asides = notes;
  return report;
}

}  // namespace overlap::inline policies
