#include "harness/model/axes.hpp"

namespace overlap::inline model {
namespace {

using Reason = std::optional<std::string>;
using Text = std::string_view;

// `Members` lead from a Case to one of its fields.
template <auto... Members>
void set_named(Case& item, Text text) {
  auto& field = (item.*....*Members);
  field = parse_name<std::remove_reference_t<decltype(field)>>(text);
}

template <auto... Members>
std::string get_named(const Case& item) {
  return name_of((item.*....*Members));
}

template <auto... Members>
void set_time(Case& item, Text text) {
  (item.*....*Members) = parse_short_time(text);
}

template <auto... Members>
std::string get_time(const Case& item) {
  return format_short_time((item.*....*Members));
}

template <auto Member, int Most>
void set_count(Case& item, Text text) {
  const bool is_auto = normal_spelling(text) == "auto" || normal_spelling(text) == "default";
  item.*Member = is_auto ? 0 : static_cast<int>(parse_integer(text, 1, Most));
}

template <auto Member>
std::string get_count(const Case& item) {
  return item.*Member == 0 ? "auto" : std::to_string(item.*Member);
}

template <auto Member>
void set_policy_bytes(Case& item, Text text) {
  item.policy.*Member = normal_spelling(text) == "default" ? 0 : parse_bytes(text);
}

template <auto Member>
std::string get_policy_bytes(const Case& item) {
  return item.policy.*Member == 0 ? "default" : format_bytes(item.policy.*Member);
}

Reason without_compute(const Case& item, BackendKind /*backend*/) {
  return item.has_compute() || item.replays() ? Reason() : "there is no compute";
}

Reason without_collective(const Case& item, BackendKind /*backend*/) {
  return item.has_collective() ? Reason() : "there is no collective";
}

Reason without_messages(const Case& item, BackendKind backend) {
  return item.has_stand_in() ? Reason() : without_collective(item, backend);
}

Reason without_pair(const Case& item, BackendKind backend) {
  return item.has_compute() ? without_messages(item, backend) : without_compute(item, backend);
}

Reason without_mpi_collective(const Case& item, BackendKind backend) {
  if (backend == BackendKind::cuda) return "it applies to the host back end only";
  return without_collective(item, backend);
}

template <auto Otherwise>
Reason without_gpu(const Case& item, BackendKind backend) {
  return backend == BackendKind::cuda ? Otherwise(item, backend)
                                      : "it applies to the cuda back end only";
}

Reason without_nccl(const Case& item, BackendKind backend) {
  return item.path == Path::staged ? "the staged path does not use NCCL"
                                   : without_collective(item, backend);
}

Reason without_gemm(const Case& item, BackendKind /*backend*/) {
  return item.replays() || has_knob(item.compute, KernelKnob::sm_carveout)
             ? Reason()
             : "only GEMM takes a limit on its SMs";
}

Reason without_batch_norm(const Case& item, BackendKind /*backend*/) {
  return item.replays() || has_knob(item.compute, KernelKnob::bn_mode)
             ? Reason()
             : "the kernel is not batch norm";
}

Reason without_stand_in(const Case& item, BackendKind /*backend*/) {
  return item.has_stand_in() ? Reason() : "it needs a load, and --collective none";
}

std::vector<Axis> work_axes() {
  using enum AxisUse;
  return {
      {"compute", sweep, join(kernel_forms(), ", ") + " or none",
       [](Case& item, Text text) { item.compute = parse_compute(text); },
       [](const Case& item) { return item.compute.text; }},
      {"collective", sweep,
       "all-reduce (default), all-gather, reduce-scatter, all-to-all, send-recv or none",
       set_named<&Case::collective>, get_named<&Case::collective>},
      {"size", sweep, "bytes in one message: 4M, or 64K..64M (doubling)",
       [](Case& item, Text text) { item.size = parse_bytes(text); },
       [](const Case& item) { return format_bytes(item.size); }},
      {"total", sweep, "bytes in a round (default: 4 times the largest size, 256M or more on GPUs)",
       [](Case& item, Text text) { item.total = parse_bytes(text); },
       [](const Case& item) { return format_bytes(item.total); }},
      {"calls", sweep, "compute launches in a round, or auto (default)",
       set_count<&Case::calls, kMostCalls>, get_count<&Case::calls>, without_compute},
      {"policy", replay,
       "ddp (default), horovod, bytescheduler, byteps, xla, deepspeed, megatron, per-tensor, "
       "serial or all",
       set_named<&Case::policy, &PolicySpec::kind>,
       [](const Case& item) { return item.replays() ? name_of(item.policy.kind) : "none"; }},
      {"bucket", replay,
       "the cap, threshold or partition in bytes: 25M, 1M..256M or default (default: a search)",
       set_policy_bytes<&PolicySpec::bucket>, get_policy_bytes<&PolicySpec::bucket>},
      {"cycle", replay, "Horovod's cycle time, like 5ms, or default",
       [](Case& item, Text text) {
         const bool is_default = normal_spelling(text) == "default";
         item.policy.cycle_us = is_default ? 0 : parse_short_time(text);
         if (!is_default && item.policy.cycle_us < 1) throw InputError("a cycle lasts 1us or more");
       },
       [](const Case& item) {
         return item.policy.cycle_us == 0 ? "default" : format_short_time(item.policy.cycle_us);
       }},
      {"credit", replay, "bytes that ByteScheduler and BytePS may have in flight, or default",
       set_policy_bytes<&PolicySpec::credit>, get_policy_bytes<&PolicySpec::credit>},
      {"compress", replay, "none (default), or fp16 with its casts", set_named<&Case::compress>,
       get_named<&Case::compress>},
      {"update", replay, "the optimizer's step: none (default), at-end or per-bucket",
       set_named<&Case::update>, get_named<&Case::update>},
      {"dtype", both, "the collective's elements: fp32 (default), fp16 or bf16",
       set_named<&Case::dtype>, get_named<&Case::dtype>, without_collective},
      {"release", sweep,
       "paced as in a backward pass (default), at-once, or throughout: again and again until "
       "compute ends",
       set_named<&Case::release>, get_named<&Case::release>, without_pair},
      {"load", sweep, kLoadForms, [](Case& item, Text text) { item.load = parse_load(text); },
       [](const Case& item) { return format_load(item.load); }},
      {"cache", sweep,
       "the kernel's tensors in L2 (host: last-level cache): warm (default) or cold",
       set_named<&Case::cache>, get_named<&Case::cache>, without_compute},
  };
}

std::vector<Axis> knob_axes() {
  using enum AxisUse;
  constexpr int kMostCtas = 64;  // NCCL's own limit
  return {
      {"progress", both, "how the host back end waits for MPI: spin (default) or sleep",
       set_named<&Case::progress>, get_named<&Case::progress>, without_mpi_collective},
      {"pulse", sweep,
       "the load takes the collective's place, with a pulse this long for each message",
       set_time<&Case::pulse_us>, get_time<&Case::pulse_us>, without_stand_in},
      {"max-ctas", both, "the most blocks, and so SMs, that NCCL may use, or auto",
       set_count<&Case::max_ctas, kMostCtas>, get_count<&Case::max_ctas>,
       without_gpu<without_nccl>},
      {"sm-carveout", both, "SMs that GEMM is asked to leave free (default 0)",
       [](Case& item, Text text) {
         item.kernel.sm_carveout = static_cast<int>(parse_integer(text, 0, 1024));
       },
       [](const Case& item) { return std::to_string(item.kernel.sm_carveout); },
       without_gpu<without_gemm>},
      {"bn-mode", both,
       "cuDNN's batch-norm mode: auto (default, as PyTorch), spatial or persistent",
       set_named<&Case::kernel, &KernelOptions::bn_mode>,
       get_named<&Case::kernel, &KernelOptions::bn_mode>, without_gpu<without_batch_norm>},
      {"priority", both, "of the collective's stream: normal (default) or high",
       set_named<&Case::priority>, get_named<&Case::priority>, without_gpu<without_messages>},
      {"order", sweep,
       "comm-first (default) or compute-first; add :TIME to start the other that much later",
       [](Case& item, Text text) { item.order = parse_order(text); },
       [](const Case& item) { return format_order(item.order); }, without_pair},
      {"skew", sweep, "how late the last rank starts the serial and overlap arms, like 500us",
       set_time<&Case::skew_us>, get_time<&Case::skew_us>},
      {"launch", both, "gated (default): queued in advance; live: queued while it runs",
       set_named<&Case::launch>, get_named<&Case::launch>},
      {"path", sweep, "direct (default), or staged: copy to the host, reduce with MPI, copy back",
       set_named<&Case::path>, get_named<&Case::path>, without_collective},
      {"env", both,
       "NAME=a,b starts fresh processes for each value ('NAME=a\\,b' is one); repeat it for more "
       "names",
       [](Case& item, Text text) { item.env = parse_variables(text); },
       [](const Case& item) { return format_variables(item.env); }},
  };
}

}  // namespace

const std::vector<Axis>& axes() {
  static const std::vector<Axis> kAxes = [] {
    std::vector<Axis> all = work_axes();
    for (Axis& knob : knob_axes()) all.push_back(std::move(knob));
    for (Axis& axis : all) axis.default_text = axis.get(Case{});
    return all;
  }();
  return kAxes;
}

std::vector<std::string> axis_names() {
  std::vector<std::string> result;
  for (const Axis& axis : axes()) result.push_back(axis.name);
  return result;
}

}  // namespace overlap::inline model
