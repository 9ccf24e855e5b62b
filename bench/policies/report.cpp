#include "bench/policies/report.hpp"

#include <fmt/format.h>

#include "bench/policies/frameworks.hpp"
#include "bench/policies/step.hpp"
#include "harness/base/sort_by.hpp"

namespace overlap {
namespace {

Table bucket_table(const Model& model, const std::vector<Bucket>& buckets, SchemeKind kind) {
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

std::string settings_text(const SchemeSpec& policy, const Job& job) {
  std::string text = name_of(policy.kind);
  if (shards_weights(policy.kind)) {
    return fmt::format("{}, group {}, prefetch {}, reshard {}", text, policy.group, policy.prefetch,
                       policy.reshard ? "on" : "off");
  }
  if (!has_bucket_size(policy.kind)) return text;
  const SchemeSpec applied = as_applied(policy, job);
  text += fmt::format(", {}size {}", policy.bucket == 0 ? "default " : "",
                      format_bytes(applied.bucket));
  std::vector<std::string> firsts;
  for (const Bytes cap : first_caps(policy)) firsts.push_back(format_bytes(cap));
  if (!firsts.empty()) text += fmt::format(" ({} for the first)", join(firsts, ", "));
  if (has_cycle(policy.kind)) text += ", cycle " + format_time(applied.cycle_us);
  if (has_credit(policy.kind)) {
    text += applied.credit == 0 ? ", no scheduling" : ", credit " + format_bytes(applied.credit);
  }
  return text;
}

Table transfer_table(std::vector<Transfer> transfers) {
  sort_by(transfers, &Transfer::phase);
  Table table;
  for (const Transfer& transfer : transfers) {
    Row row;
    row.add("phase", name_of(transfer.phase));
    row.add("collective", name_of(transfer.collective));
    row.add("bytes", Cell::count(transfer.bytes()));
    table.add(std::move(row));
  }
  return table;
}

struct Listing {
  std::string name;
  Table rows;
  std::string heading, legend;
};

Report report_of(const Listing& listing, const Model& model, const SchemeSpec& policy,
                 const Job& job, const std::vector<std::string>& notes) {
  Report report;
  report.rows = listing.rows;
  report.heading(settings_text(policy, job) + ": " + listing.heading);
  report.table(report.rows, listing.legend);
  report.items(notes);
  report.fields = {{"policy", name_of(policy.kind)},
                   {"settings", settings_text(policy, job)},
                   {"gradient_bytes", gradient_bytes(model)},
                   {"notes", notes},
                   {listing.name, report.rows}};
  report.asides = notes;
  return report;
}

}  // namespace

Report buckets_report(const Model& model, const SchemeSpec& policy, const Job& job,
                      const Pace& pace, const std::vector<std::string>& notes) {
  const std::vector<Bucket> buckets = form_buckets(model, policy, job, pace);
  return report_of({"buckets", bucket_table(model, buckets, policy.kind),
                    fmt::format("{} bytes of {} gradients in {}", gradient_bytes(model),
                                name_of(job.dtype), counted(buckets.size(), "collective")),
                    "first, last: the layers that it holds. after: the layer that it waits for."},
                   model, policy, job, notes);
}

Report step_report(const Model& model, const SchemeSpec& policy, const Job& job, const Pace& pace,
                   const std::vector<std::string>& notes) {
  const Program step = plan_step(model, policy, job, pace);
  std::string heading =
      fmt::format("{} in a step on {}", counted(step.transfers.size(), "collective"),
                  counted(static_cast<std::size_t>(job.ranks), "rank"));
  if (applies(step.memory_bytes))
    heading +=
        ", with " + format_memory(step.memory_bytes) + " of weights, gradients and buffers on each";
  Report report = report_of({"collectives", transfer_table(step.transfers), heading,
                             "bytes: the larger of a rank's input and output, as in nccl-tests."},
                            model, policy, job, notes);
  report.add_fields({{"memory_bytes", step.memory_bytes}});
  return report;
}

}  // namespace overlap
