#include "bench/policies/report.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include "bench/policies/frameworks.hpp"
#include "harness/output/page.hpp"

namespace overlap::inline policies {
namespace {

Table bucket_table(const Model& model, const std::vector<Bucket>& buckets, PolicyKind kind) {
  Table table{
      {{"bucket", true}, {"bytes", true}, {"tensors", true}, {"first"}, {"last"}, {"after"}}, {}};
  if (has_cycle(kind)) table.columns.insert(table.columns.end(), {{"delay_us", true}, {"copied"}});
  if (has_credit(kind)) table.columns.push_back({"offset_bytes", true});
  for (const Bucket& bucket : buckets) {
    std::vector<std::string> row = {
        std::to_string(table.rows.size()),      std::to_string(bucket.bytes()),
        std::to_string(bucket.pieces.size()),   model[bucket.pieces.front().layer].name,
        model[bucket.pieces.back().layer].name, model[bucket.after_layer].name};
    if (has_cycle(kind)) {
      row.insert(row.end(), {fmt::format("{:.1f}", bucket.delay_us), bucket.copied ? "yes" : "no"});
    }
    if (has_credit(kind)) row.push_back(std::to_string(bucket.pieces.front().offset));
    table.rows.push_back(std::move(row));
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

std::string buckets_report(const Model& model, const PolicySpec& policy, const Job& job,
                           const std::vector<Bucket>& buckets,
                           const std::vector<std::string>& notes, Format format) {
  const Table table = bucket_table(model, buckets, policy.kind);
  if (format == Format::csv) return to_csv(table);
  if (format == Format::json) {
    return json_text({{"policy", name_of(policy.kind)},
                      {"settings", settings_text(policy, job)},
                      {"gradient_bytes", gradient_bytes(model)},
                      {"notes", notes},
                      {"buckets", json_rows(table)}});
  }
  Page page(format);
  page.heading(fmt::format("{}: {} bytes of {} gradients in {}", settings_text(policy, job),
                           gradient_bytes(model), name_of(job.dtype),
                           counted(buckets.size(), "collective")));
  page.table(table);
  for (const std::string& note : notes) page.item(note);
  return page.text();
}

}  // namespace overlap::inline policies
