#include "bench/trace/model/traced_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/trace/analysis/collective_times.hpp"
#include "bench/trace/model/data_parallel.hpp"
#include "bench/trace/model/traced_chain.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

constexpr int kMostGpusOfAHost = 8;

/// Another for each profile, since a model file is never replaced.
std::string model_file_for(const DeviceTime& time) {
  constexpr std::size_t kSixDigits = 0xffffff;
  const std::string profile =
      fmt::format("{} {} {}", time.origin, time.window.begin, time.time.compute);
  return fmt::format("model-{:06x}.csv", std::hash<std::string>()(profile) & kSixDigits);
}

/// Like "reshard:off/sync:last". Empty for the framework's defaults.
std::string current_settings(const SchemeSpec& policy) {
  const Case item{.scheme = policy};
  return name_on(item, [](const Axis& axis) {
    return axis.role == AxisRole::setting && !axis.is_shared() && !axis.leads_name();
  });
}

std::string setting_words(const DataParallel& found) {
  const SchemeSpec& policy = found.policy;
  std::vector<std::string> parts;
  if (shards_weights(policy.kind)) {
    parts.push_back(counted(found.units, "unit"));
    parts.emplace_back(policy.reshard == Reshard::on ? "weights that are freed after forward"
                       : policy.reshard == Reshard::off
                           ? "weights that stay gathered for backward"
                           : "weights that stay gathered for a whole step");
    if (policy.prefetch > 0) parts.push_back(fmt::format("a prefetch of {}", policy.prefetch));
    if (policy.replicas > 1)
      parts.push_back(counted(static_cast<std::size_t>(policy.replicas), "replica"));
  } else {
    parts.push_back(policy.bucket == 0 ? "the default buckets"
                                       : "a bucket cap of " + size_words(policy.bucket));
    if (policy.kind != kDefaultPolicy) parts.emplace_back("find_unused_parameters");
  }
  if (found.job.micro_batches > 1) {
    const bool in_each =
        (policy.sync == Sync::usual && shards_weights(policy.kind)) || policy.sync == Sync::each;
    parts.push_back(fmt::format("{} micro-batches a step, {}", found.job.micro_batches,
                                in_each ? "each of which reduces its gradients"
                                : policy.sync == Sync::shard
                                    ? "of which only the last reduces across the replicas"
                                    : "of which only the last reduces its gradients"));
  }
  return all_of_text(parts);
}

std::string tune_flags(const DataParallel& found) {
  const Job& job = found.job;
  std::string flags = "--policy " + name_of(found.policy.kind);
  if (job.micro_batches > 1) flags += fmt::format(" --accumulate {}", job.micro_batches);
  if (const DataType gathered = job.param_dtype.value_or(job.dtype); gathered != job.dtype)
    flags += fmt::format(" --param-dtype {} --dtype {}", name_of(gathered), name_of(job.dtype));
  if (found.policy.replicas > 1) flags += fmt::format(" --replicas {}", found.policy.replicas);
  const std::string current = current_settings(found.policy);
  return current.empty() ? flags : flags + " --current " + current;
}

const char* framework_of(const DataParallel& found) {
  return shards_weights(found.policy.kind) ? "FSDP2" : "DDP";
}

TracedJob job_to_tune(const GpuTrace& trace, const DeviceTime& time, const DataParallel& found) {
  const std::string& file = time.label.file;
  const bool shards = shards_weights(found.policy.kind);
  const char* const framework = framework_of(found);
  if (!found.has_sizes) {
    return {
        fmt::format("The job uses {}. For its settings, and a command that tests others, profile "
                    "whole steps with record_shapes=True.",
                    framework)};
  }
  if (shards && found.units < 2)
    return {
        "The job uses FSDP2 with one unit, so nothing can overlap. Call fully_shard on each block "
        "too."};
  const int ranks = found.job.ranks;
  const std::string opening = fmt::format("The job uses {} on {} ranks", framework, ranks);
  const std::string source = file.starts_with('-') ? "./" + file : file;
  return {found.sent.empty()
              ? opening +
                    ", but its messages match no setting that tune knows (frozen weights or a hook "
                    "can cause that), so tune will compare with the framework's default."
              : fmt::format("{}, with {}.", opening, setting_words(found)),
          fmt::format(
              "overlap-bench trace {0} --export-model {1} && overlap-bench tune --model {1} {2}{3}",
              shell_word(source), model_file_for(time), tune_flags(found),
              place_flags(trace.profiler, ranks)),
          fmt::format("To test other settings, {}:", place_words(trace.profiler, ranks, "tune"))};
}

TracedJob job_to_cut(const GpuTrace& trace, const TracedChain& chain) {
  const TracedMessage& message = chain.message;
  const DataType type = message.dtype.value_or(DataType::fp32);
  return {
      message.kind == "all-to-all"
          ? "The job has expert parallelism: tokens go out in one all-to-all, and come back in the "
            "next."
          : fmt::format("The job has tensor parallelism: its {} is a matrix product's {}.",
                        message_words(message), message.kind == "all-gather" ? "input" : "output"),
      fmt::format("overlap-bench run --chain {}{}{}", format_chain(chain.stages),
                  type == DataType::fp32 ? "" : " --dtype " + name_of(type),
                  place_flags(trace.profiler, message.ranks)),
      fmt::format("To test whether the layer is faster in pieces that overlap, {}:",
                  place_words(trace.profiler, message.ranks, "run")),
      message.kind == "all-to-all" ? message.ranks : 0};
}

bool is_sent_by(const DataParallel& found, const TracedMessage& message) {
  if (!found.sent.empty())
    return std::ranges::count(found.sent, Sent{message.kind, message.bytes.value_or(0)}) > 0;
  return message.kind == "all-reduce" ||
         (shards_weights(found.policy.kind) && message.kind != "all-to-all");
}

/// Gloo copies a GPU's tensors to the host. A CUDA-aware MPI does not, and no trace says which it
/// is.
TracedJob job_on_host(const DeviceTime& time) {
  if (std::ranges::all_of(time.calls, [](auto& call) { return call.message.kind == "barrier"; }))
    return {};
  if (comm_name({&time, 1}) == "Gloo") {
    return {
        "The job's collectives use Gloo, which sends a GPU's tensors through the host's memory. If "
        "they are GPU tensors, try the nccl back end before any setting."};
  }
  return {
      "The job communicates through MPI. The trace does not show whether that MPI is CUDA-aware."};
}

}  // namespace

/// Gloo's threads sleep while they wait.
std::string place_flags(Profiler profiler, int ranks) {
  if (profiler == Profiler::pytorch_on_cpus)
    return fmt::format(" -g {} --backend host --progress sleep", ranks);
  return ranks > 1 && ranks <= kMostGpusOfAHost ? fmt::format(" -g {}", ranks) : "";
}

std::string place_words(Profiler profiler, int ranks, const char* command) {
  if (profiler == Profiler::pytorch_on_cpus)
    return "run this on CPUs (the last flag makes its collectives leave the cores free, as Gloo "
           "does)";
  if (ranks <= kMostGpusOfAHost) return "run this on the job's GPUs";
  return fmt::format("run this on the job's GPUs, and start {} on {} ranks with mpirun or srun",
                     command, ranks);
}

TracedJob job_in_trace(const GpuTrace& trace, const DeviceTime& time) {
  if (time.calls.empty()) return {};
  if (trace.profiler != Profiler::pytorch_on_cpus &&
      std::ranges::all_of(time.calls, &TracedCollective::on_host))
    return job_on_host(time);
  const std::optional<DataParallel> found = data_parallel_job(trace, time);
  double its_exposed_us = 0;
  std::vector<const TracedCollective*> others;
  for (const TracedCollective& call : time.calls) {
    if (found && is_sent_by(*found, call.message))
      its_exposed_us += call.exposed_us;
    else
      others.push_back(&call);
  }
  const auto chain = chain_in_trace(trace, trace.devices.at(time.label.id), others);
  if (chain && (!found || chain->exposed_us > its_exposed_us)) return job_to_cut(trace, *chain);
  if (!found) return {};
  TracedJob job = job_to_tune(trace, time, *found);
  if (const double share = percent(its_exposed_us, to_us(time.time.pure_comm())); share < 50) {
    job.description += fmt::format(" {}'s messages are only {} of the exposed communication.",
                                   framework_of(*found), format_percentage(share));
  }
  return job;
}

void add_routing(TracedJob& job, const std::vector<DeviceTime>& devices) {
  constexpr double kLeastImbalance = 1.05;
  constexpr double kMostShareOfOneRank = 0.9;  // a chain needs some tokens on every rank
  if (job.routing_ranks < 2) return;
  const double imbalance = routing_imbalance(devices);
  const auto is_uneven = [](const CollectiveTime& each) { return each.message.is_uneven; };
  if (imbalance >= kLeastImbalance) {
    job.description +=
        fmt::format(" The busiest rank gets {:.2f} times the mean number of tokens.", imbalance);
    job.command += fmt::format(" --imbalance {:.2f}",
                               std::min(imbalance, kMostShareOfOneRank * job.routing_ranks));
  } else if (!applies(imbalance) && std::ranges::any_of(collective_times(devices), is_uneven)) {
    job.description +=
        " The routing is uneven, but these traces do not show by how much. Give every rank's "
        "trace, or add your own --imbalance to the command.";
  }
}

}  // namespace overlap
