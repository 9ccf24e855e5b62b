#include "harness/cases/axes.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

using Reason = std::optional<std::string>;
using Text = std::string_view;

// `Members` lead from a Case to one of its fields.
template <auto Parse, auto Format, auto... Members>
AxisCodec field(ValueType type = ValueType::word) {
  return {type, [](Case& item, Text text) { (item.*....*Members) = Parse(text); },
          [](const Case& item) -> std::string { return Format((item.*....*Members)); }};
}

template <auto... Members>
AxisCodec named(ValueType type = ValueType::word) {
  using Enum = std::remove_reference_t<decltype((std::declval<Case&>().*....*Members))>;
  AxisCodec codec = field<parse_name<Enum>, name_of<Enum>, Members...>(type);
  codec.choices = printed_names<Enum>;
  return codec;
}

template <auto Member>
AxisCodec short_time() {
  return field<parse_short_time, format_short_time, Member>();
}

template <auto Member>
AxisCodec bytes() {
  return field<parse_bytes, format_bytes, Member>(ValueType::bytes);
}

template <int Most>
int parse_count(Text text) {
  const bool is_auto = normal_spelling(text) == "auto" || normal_spelling(text) == "default";
  return is_auto ? 0 : static_cast<int>(parse_integer(text, 1, Most));
}

std::string format_count(int count) { return count == 0 ? "auto" : std::to_string(count); }

Bytes parse_cap(Text text) { return normal_spelling(text) == "default" ? 0 : parse_bytes(text); }
std::string format_cap(Bytes cap) { return cap == 0 ? "default" : format_bytes(cap); }

template <auto Member>
AxisCodec policy_bytes() {
  return field<parse_cap, format_cap, &Case::scheme, Member>(ValueType::bytes_or_default);
}

double parse_cycle(Text text) {
  if (normal_spelling(text) == "default") return 0;
  const double cycle_us = parse_short_time(text);
  if (cycle_us < 1) throw InputError("a cycle lasts 1us or more");
  return cycle_us;
}

std::string format_cycle(double cycle_us) {
  return cycle_us == 0 ? "default" : format_short_time(cycle_us);
}

template <int Least>
int parse_small(Text text) {
  return static_cast<int>(parse_integer(text, Least, 1024));
}

std::string format_small(int number) { return std::to_string(number); }

double parse_between(Text text, double least, double most, Text example) {
  const double number = parse_number(text);
  if (number >= least && number <= most) return number;
  throw InputError(
      fmt::format("'{}' is not a number from {} to {}, like {}", text, least, most, example));
}

double parse_imbalance(Text text) { return parse_between(text, 1, 1024, "1.5"); }

double parse_capacity(Text text) {
  return normal_spelling(text) == "none" ? 0 : parse_between(text, 0.1, 1024, "1.25");
}

std::string format_factor(double factor) {
  return factor == 0 ? "none" : fmt::format("{}", factor);
}

std::string format_switch(bool on) { return on ? "on" : "off"; }

template <auto... Members>
AxisCodec switched() {
  AxisCodec codec = field<parse_switch, format_switch, Members...>();
  codec.choices = on_or_off;
  return codec;
}

std::vector<Bytes> parse_caps(Text text) {
  std::vector<Bytes> caps;
  if (normal_spelling(text) == "default") return caps;
  for (const std::string& cap : split(text, '+')) caps.push_back(parse_bytes(cap));
  return caps;
}

std::string format_caps(const std::vector<Bytes>& caps) {
  std::vector<std::string> texts;
  for (const Bytes cap : caps) texts.push_back(format_bytes(cap));
  return caps.empty() ? "default" : join(texts, "+");
}

std::optional<DataType> parse_type(Text text) {
  return normal_spelling(text) == "default" ? std::nullopt
                                            : std::optional(parse_name<DataType>(text));
}

std::string format_type(std::optional<DataType> type) { return type ? name_of(*type) : "default"; }

/// Gives the case the settings of a text like "reshard:off/sync:last".
void apply_settings(Text text, Case& item) {
  if (normal_spelling(text) == "default") return;
  for (const std::string& part : split(text, '/')) {
    const std::vector<std::string> words = split(part, ':');
    const Axis* const axis = words.size() == 2 ? find_axis(normal_spelling(words[0])) : nullptr;
    const bool is_setting = axis != nullptr && axis->role == AxisRole::setting &&
                            !axis->is_shared() && !axis->leads_name();
    if (is_setting) axis->set(item, words[1]);
    Case rest = item;
    rest.scheme = {};
    if (!is_setting || rest != Case{})
      throw InputError(fmt::format("'{}' is no setting of a framework, like bucket:50M", part));
  }
}

std::string parse_current(Text text) {
  Case item;
  apply_settings(text, item);
  const std::string name = name_on(item, [&](const Axis& axis) { return !axis.is_default(item); });
  return name.empty() ? "default" : name;
}

AxisCodec param_dtype_codec() {
  AxisCodec codec = field<parse_type, format_type, &Case::param_dtype>();
  codec.choices = printed_names<DataType>;
  return codec;
}

Reshard parse_reshard(Text text) {
  try {
    return parse_switch(text) ? Reshard::on : Reshard::off;  // which has many spellings
  } catch (const InputError&) {
    return parse_name<Reshard>(text);
  }
}

AxisCodec reshard_codec() {
  AxisCodec codec = field<parse_reshard, name_of<Reshard>, &Case::scheme, &SchemeSpec::reshard>();
  codec.choices = printed_names<Reshard>;
  return codec;
}

std::optional<Bytes> parse_elements(Text text) {
  constexpr double kMostElements = 1e18;
  if (normal_spelling(text) == "default") return std::nullopt;
  const double count = parse_number(text);
  if (count >= 0 && count <= kMostElements && count == std::floor(count))
    return static_cast<Bytes>(count);
  throw InputError(fmt::format("'{}' is not a number of elements, like 50000000 or 5e7", text));
}

std::string format_elements(std::optional<Bytes> count) {
  return count ? std::to_string(*count) : "default";
}

template <auto Member>
AxisCodec elements() {
  return field<parse_elements, format_elements, &Case::scheme, Member>();
}

std::string as_typed(Text text) { return std::string(text); }

std::string format_compute(const ComputeSpec& spec) { return spec.text; }

void set_chain(Case& item, Text text) {
  item.chain = parse_chain(text);
  if (!item.is_chain()) return;
  item.scheme.kind = kChain;
  item.compute = kernels_of(item.chain);
  item.collective = main_collective(item.chain);
}

AxisCodec chain_codec() {
  return {ValueType::subject, set_chain, [](const Case& item) { return format_chain(item.chain); }};
}

std::vector<std::string> policies_or_all() {
  std::vector<std::string> choices = policy_names();
  choices.emplace_back("all");
  return choices;
}

/// `release` and `policy` both name the scheme. The one that does not reads as its default.
template <SchemeFamily Family>
std::string scheme_name(const Case& item) {
  if (item.family() == Family) return name_of(item.scheme.kind);
  return Family == SchemeFamily::release ? name_of(kPaced) : "none";
}

AxisCodec policy_codec() {
  return {ValueType::policy, [](Case& item, Text text) { item.scheme.kind = parse_policy(text); },
          scheme_name<SchemeFamily::policy>, policies_or_all};
}

AxisCodec release_codec() {
  return {ValueType::word, [](Case& item, Text text) { item.scheme.kind = parse_release(text); },
          scheme_name<SchemeFamily::release>, release_names};
}

std::string release_help() {
  std::string help = "when the collectives start";
  for (const std::string& name : release_names())
    help += fmt::format("\n{}", scheme_of({name}).help);
  return help;
}

using Meanings = std::initializer_list<std::pair<Text, Text>>;

/// A line for each of `names`: first those that have a meaning, in its order, and then the others.
std::string listed_with(std::vector<std::string> names, Meanings meanings, Text separator,
                        Text others) {
  std::string text;
  for (const auto& [name, meaning] : meanings) {
    const auto found =
        std::ranges::find(names, name, [](Text each) { return each.substr(0, each.find(':')); });
    if (found == names.end()) continue;
    text += fmt::format("\n{}{}{}", *found, separator, meaning);
    names.erase(found);
  }
  return names.empty() ? text : fmt::format("{}\n{}{}", text, others, join(names, ", "));
}

std::string compute_help() {
  return "the kernel to time; A+B times two as one" +
         listed_with(kernel_forms(),
                     {{"py",
                       "your own. FUNCTION(device) makes its tensors and returns a function that "
                       "runs the kernel once"},
                      {"gemm", "an MxK matrix times a KxN one"},
                      {"bn-bwd", "batch-norm backward"},
                      {"conv-bwd", "convolution backward, with K filters of RxS"},
                      {"update", "an optimizer's update"},
                      {"plugin", "your own, in C or CUDA"}},
                     " is ", "") +
         "\nnone times the collective alone\nDTYPE is fp32, fp16 or bf16";
}

std::string policy_help() {
  return "the framework that your job uses" +
         listed_with(policy_names(),
                     {{"ddp", "PyTorch DDP (default)"},
                      {"fsdp2", "PyTorch FSDP2 (fully_shard), and HSDP"},
                      {"trainer-fsdp2", "Hugging Face's Trainer with FSDP2"},
                      {"zero3", "DeepSpeed ZeRO-3"},
                      {"deepspeed", "DeepSpeed ZeRO-2"},
                      {"megatron", "Megatron-LM"},
                      {"megatron-sharded", "with its distributed optimizer"},
                      {"ddp-unused", "DDP with find_unused_parameters"},
                      {"per-tensor", "one all-reduce for each gradient"},
                      {"serial", "no overlap: reduce after backward"}},
                     ": ", "also ");
}

Reason without_compute(const Case& item, BackendKind /*backend*/) {
  return item.has_compute() ? Reason() : "there is no compute";
}

Reason without_collective(const Case& item, BackendKind /*backend*/) {
  return item.has_collective() ? Reason() : "there is no collective";
}

Reason without_messages(const Case& item, BackendKind backend) {
  return item.load_replaces_collective() ? Reason() : without_collective(item, backend);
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

/// A model may have kernels of any kind.
bool may_have_knob(const Case& item, KernelKnob knob) {
  return item.names_kernel() ? has_knob(item.compute, knob) : item.has_compute();
}

Reason without_gemm(const Case& item, BackendKind /*backend*/) {
  return may_have_knob(item, KernelKnob::sm_carveout) ? Reason()
                                                      : "only GEMM takes a limit on its SMs";
}

Reason without_batch_norm(const Case& item, BackendKind /*backend*/) {
  return may_have_knob(item, KernelKnob::bn_mode) ? Reason() : "the kernel is not batch norm";
}

Reason without_graphs(const Case& item, BackendKind backend) {
  return item.launch == LaunchMode::graph && backend != BackendKind::cuda
             ? "it applies to the cuda back end only"
             : Reason();
}

Reason without_burst_load(const Case& item, BackendKind /*backend*/) {
  return item.load_replaces_collective() ? Reason() : "it needs a load, and --collective none";
}

Reason without_all_to_all(const Case& item, BackendKind /*backend*/) {
  return has_collective(item.chain, CollectiveKind::all_to_all) ? Reason()
                                                                : "the chain has no all-to-all";
}

std::vector<Axis> make_axes() {
  using enum AxisRole;
  using enum AxisScope;
  constexpr AxisUse kOfRelease{SchemeFamily::release}, kOfPolicy{SchemeFamily::policy}, kOfAll;
  constexpr AxisUse kShared{.is_shared = true}, kSharedOfPolicy{SchemeFamily::policy, true};
  constexpr int kMostCtas = 64;  // NCCL's own limit
  return {
      {"chain", work, kOfRelease, kernel, chain_codec(),
       "kernels and collectives of which each needs the output of the one before, as in tensor or "
       "expert parallelism. Join them with +. A kernel is as in --compute, and a collective is "
       "NAME:SIZE"},
      {"compute", work, kOfRelease, kernel,
       field<parse_compute, format_compute, &Case::compute>(ValueType::subject), compute_help()},
      {"collective", work, kOfRelease, collective, named<&Case::collective>(ValueType::subject),
       choices_text(printed_names<CollectiveKind>(), name_of(Case{}.collective))},
      {"size", setting, kOfRelease, messages, bytes<&Case::size>(),
       "bytes in one collective: 4M, or 64K..64M, which doubles. As in nccl-tests, it is the "
       "larger of a rank's input and output"},
      {"total", work, kOfRelease, messages, bytes<&Case::total>(),
       "bytes to send in one round, as collectives of --size (default: 4 times the largest size, "
       "and at least 256M on GPUs)"},
      {"calls", work, kOfRelease, kernel,
       field<parse_count<kMostCalls>, format_count, &Case::calls>(ValueType::count),
       "how many times the kernel runs in one round, or auto (default): for about as long as the "
       "collectives take",
       without_compute},
      {"imbalance", work, kOfRelease, step,
       field<parse_imbalance, format_factor, &Case::imbalance>(),
       "uneven routing in a chain's all-to-all: the busiest rank gets this many times the mean "
       "number of tokens (default 1)",
       without_all_to_all},
      {"pieces", setting, kOfRelease, step, field<parse_small<1>, format_small, &Case::pieces>(),
       "cut each kernel and collective of a chain into this many parts, so that the parts can "
       "overlap (default 1,2,4,8; 1 is no overlap)"},
      {"policy", setting, kOfPolicy, step, policy_codec(), policy_help()},
      {"bucket", setting, kOfPolicy, step, policy_bytes<&SchemeSpec::bucket>(),
       "the size of a gradient bucket in bytes, as DDP's bucket_cap_mb: 25M, 1M..256M, or default "
       "(without the flag, several are tried)"},
      {"cycle", setting, kOfPolicy, step,
       field<parse_cycle, format_cycle, &Case::scheme, &SchemeSpec::cycle_us>(),
       "Horovod's cycle time, like 5ms, or default"},
      {"credit", setting, kOfPolicy, step, policy_bytes<&SchemeSpec::credit>(),
       "bytes that ByteScheduler and BytePS may have in flight, or default"},
      {"compress", setting, kOfPolicy, step, named<&Case::compress>(),
       "fp16 casts fp32 gradients before sending them, as DDP's fp16 hook does; or none (default)"},
      {"update", setting, kOfPolicy, step, named<&Case::update>(),
       "whether the optimizer's update is timed too: none (default), at-end, or per-bucket, as "
       "soon as each bucket is reduced"},
      {"dtype", work, kShared, collective, named<&Case::dtype>(),
       "the type that collectives send: fp32 (default), fp16 or bf16", without_collective},
      {"release", work, kOfRelease, messages, release_codec(), release_help(), without_pair},
      {"load", work, kOfRelease, load, field<parse_load, format_load, &Case::load>(),
       "a synthetic load beside the kernel, to see which resource it is sensitive to (default "
       "none)\n"
       "sm:COUNT holds that many SMs\n"
       "memory[:GB_PER_S|max[:SMS]] uses memory bandwidth\n"
       "pcie:h2d|d2h|both copies to or from the GPU\n"
       "cpu:THREADS[:own|other] keeps the rank's own cores busy, or others"},
      {"cache", work, kOfRelease, kernel, named<&Case::cache>(),
       "whether the kernel finds its tensors in the L2 cache (on CPUs, the last-level cache): warm "
       "(default) or cold",
       without_compute},
      {"progress", setting, kShared, collective, named<&Case::progress>(),
       "on CPUs, how a rank waits for MPI: spin (default) or sleep", without_mpi_collective},
      {"pulse", work, kOfRelease, load, short_time<&Case::burst_us>(),
       "with --load and --collective none: run the load in bursts of this length, like 200us, one "
       "in place of each collective",
       without_burst_load},
      {"max-ctas", setting, kOfAll, collective,
       field<parse_count<kMostCtas>, format_count, &Case::max_ctas>(),
       "the most thread blocks (CTAs), and so SMs, that NCCL may use, as NCCL_MAX_CTAS; or auto",
       without_gpu<without_nccl>},
      {"sm-carveout", setting, kOfAll, kernel,
       field<parse_small<0>, format_small, &Case::kernel, &KernelOptions::sm_carveout>(),
       "how many SMs cuBLAS is asked to leave free for NCCL (default 0)",
       without_gpu<without_gemm>},
      {"bn-mode", setting, kOfAll, kernel, named<&Case::kernel, &KernelOptions::bn_mode>(),
       "cuDNN's batch-norm mode: auto (default, as PyTorch), spatial or persistent",
       without_gpu<without_batch_norm>},
      {"priority", setting, kOfAll, messages, named<&Case::priority>(),
       "the priority of NCCL's CUDA stream: normal (default) or high",
       without_gpu<without_messages>},
      {"order", setting, kOfRelease, messages, field<parse_order, format_order, &Case::order>(),
       "which stream starts first: comm-first (default) or compute-first. comm-first:50us starts "
       "the other that much later",
       without_pair},
      {"skew", work, kOfRelease, collective, short_time<&Case::skew_us>(),
       "imitate a straggler: the last rank starts this much later, like 500us"},
      {"launch", setting, kShared, process, named<&Case::launch>(),
       "how the CPU launches kernels (--launches is another flag)\n"
       "gated (default): queued before the GPU may start, so that launch overhead is not timed\n"
       "live: while the GPU runs, as in eager PyTorch\n"
       "graph: as one CUDA graph",
       without_graphs},
      {"path", setting, kOfRelease, collective, named<&Case::path>(),
       "direct (default), or staged: copy to the host, reduce with MPI, copy back",
       without_collective},
      {"min-ctas", setting, kOfRelease, collective,
       field<parse_count<kMostCtas>, format_count, &Case::min_ctas>(),
       "the fewest thread blocks that NCCL should use, as NCCL_MIN_CTAS; or auto",
       without_gpu<without_nccl>},
      {"buffers", setting, kOfRelease, collective, named<&Case::buffers>(),
       "the memory that NCCL sends from\n"
       "plain (default): from cudaMalloc\n"
       "registered: with ncclCommRegister\n"
       "symmetric: in NCCL's symmetric memory windows",
       without_gpu<without_nccl>},
      {"cta-policy", setting, kOfRelease, collective, named<&Case::cta_policy>(),
       "as NCCL_CTA_POLICY: default, efficiency, or zero, which uses copy engines and no SM, and "
       "needs --buffers symmetric",
       without_gpu<without_nccl>},
      {"in-place", setting, kOfRelease, collective, switched<&Case::in_place>(),
       "on makes the collective overwrite its input, as in DDP; or off (default)",
       without_collective},
      {"first-bucket", setting, kOfPolicy, step,
       field<parse_caps, format_caps, &Case::scheme, &SchemeSpec::first_buckets>(),
       "the size of DDP's first bucket, like 1M; of its first few, like 2M+16M; or default"},
      {"group", setting, kOfPolicy, step,
       field<parse_small<1>, format_small, &Case::scheme, &SchemeSpec::group>(),
       "how many transformer blocks share one fully_shard call, and so one all-gather (FSDP2's "
       "usual is 1)"},
      {"prefetch", setting, kOfPolicy, step,
       field<parse_small<0>, format_small, &Case::scheme, &SchemeSpec::prefetch>(),
       "how many blocks (or groups) ahead FSDP2 is told to all-gather weights; 0 leaves that to "
       "FSDP2. For megatron-sharded, 1 is --overlap-param-gather"},
      {"reshard", setting, kOfPolicy, step, reshard_codec(),
       "when FSDP2 frees the weights that it gathered\n"
       "on: after forward and backward (its default)\n"
       "off: after backward (reshard_after_forward=False)\n"
       "never: not until the last micro-batch ends"},
      {"param-dtype", work, kSharedOfPolicy, step, param_dtype_codec(),
       "the type that weights are gathered in, and that a Hugging Face model computes in: fp32, "
       "fp16 or bf16 (the Trainer's bf16=True)"},
      {"accumulate", work, kSharedOfPolicy, step,
       field<parse_small<1>, format_small, &Case::micro_batches>(),
       "gradient accumulation: micro-batches in one optimizer step (default 1)"},
      {"sync", setting, kOfPolicy, step, named<&Case::scheme, &SchemeSpec::sync>(),
       "which micro-batches reduce their gradients\n"
       "each: all of them\n"
       "last: only the last, as under no_sync()\n"
       "shard: with HSDP, each within its replica, and only the last across replicas\n"
       "default: as the framework does"},
      {"current", work, kSharedOfPolicy, step, field<parse_current, as_typed, &Case::current>(),
       "the settings that your job has now, if not the framework's defaults, as FLAG:VALUE, like "
       "bucket:50M or reshard:off/sync:last. Gains are measured against them"},
      {"ds-config", work, kSharedOfPolicy, step, field<as_typed, as_typed, &Case::ds_config>(),
       "your ds_config.json, for zero3: the settings that the job has now"},
      {"prefetch-bucket", setting, kOfPolicy, step, elements<&SchemeSpec::prefetch_bucket>(),
       "ZeRO-3's stage3_prefetch_bucket_size, in elements"},
      {"persistence", setting, kOfPolicy, step, elements<&SchemeSpec::persistence>(),
       "ZeRO-3's stage3_param_persistence_threshold, in elements"},
      {"reuse-distance", setting, kOfPolicy, step, elements<&SchemeSpec::reuse_distance>(),
       "ZeRO-3's stage3_max_reuse_distance, in elements"},
      {"max-live", setting, kOfPolicy, step, elements<&SchemeSpec::max_live>(),
       "ZeRO-3's stage3_max_live_parameters, in elements"},
      {"replicas", setting, kSharedOfPolicy, step,
       field<parse_small<1>, format_small, &Case::scheme, &SchemeSpec::replicas>(),
       "HSDP: how many copies of the model there are, each sharded over consecutive ranks. A "
       "single value is taken as what your job has now"},
      {"tp", work, kSharedOfPolicy, step,
       field<parse_small<1>, format_small, &Case::parallelism, &Parallelism::tensor>(),
       "the tensor-parallel size, with a config.json as the model (default 1). Pipeline "
       "parallelism is not replayed"},
      {"sequence-parallel", work, kSharedOfPolicy, step,
       switched<&Case::parallelism, &Parallelism::sequence>(),
       "sequence parallelism, with --tp: on or off (default: off, unless the model has experts)"},
      {"ep", work, kSharedOfPolicy, step,
       field<parse_small<1>, format_small, &Case::parallelism, &Parallelism::expert>(),
       "the expert-parallel size, with a config.json as the model (default 1)"},
      {"capacity", work, kSharedOfPolicy, step,
       field<parse_capacity, format_factor, &Case::parallelism, &Parallelism::capacity>(),
       "the capacity factor that each expert's tokens are padded to (default: none are dropped)"},
      {"moe-overlap", setting, kOfPolicy, step, switched<&Case::scheme, &SchemeSpec::moe_overlap>(),
       "with --ep: on runs one micro-batch's forward beside another's backward; or off"},
      {"tp-ctas", setting, kOfPolicy, collective,
       field<parse_count<kMostCtas>, format_count, &Case::tensor_ctas>(),
       "as --max-ctas, for Megatron's tensor-parallel communicator", without_gpu<without_nccl>},
      {"ep-ctas", setting, kOfPolicy, collective,
       field<parse_count<kMostCtas>, format_count, &Case::expert_ctas>(),
       "as --max-ctas, for Megatron's expert-parallel communicator", without_gpu<without_nccl>},
      {"env", setting, kShared, process,
       field<parse_variables, format_variables, &Case::env>(ValueType::variables),
       "compare values of an environment variable, like NCCL_ALGO=Ring,Tree; the value unset "
       "removes it. Repeat the flag for more variables. A comma inside one value is written "
       "'NAME=a\\,b'"},
  };
}

bool leads(const Axis& axis, const Case& item) {
  return axis.leads_name() && axis.is_for(item.family()) &&
         (axis.name != "chain" || item.is_chain());
}

bool is_shown(const Axis& axis, const Case& item) {
  return !axis.is_implied_in(item) && (leads(axis, item) || !axis.is_default(item));
}

}  // namespace

Axis::Axis(std::string its_name, AxisRole its_role, AxisUse its_use, AxisScope its_scope,
           AxisCodec codec, std::string its_help, Idle why_idle)
    : AxisCodec(codec),
      name(std::move(its_name)),
      role(its_role),
      use(its_use),
      scope(its_scope),
      help(std::move(its_help)),
      idle(why_idle),
      default_text(get(Case{})) {}

bool Axis::is_implied_in(const Case& item) const {
  return item.is_chain() && (name == "compute" || name == "release" ||
                             (name == "collective" && item.has_collective()));
}

const std::vector<Axis>& axes() {
  static const std::vector<Axis> kAxes = make_axes();
  return kAxes;
}

const Axis* find_axis(std::string_view name) {
  const auto found = std::ranges::find(axes(), name, &Axis::name);
  return found == axes().end() ? nullptr : &*found;
}

void copy_axes(const Case& from, Case& to, const std::function<bool(const Axis&)>& chosen) {
  for (const Axis& axis : axes()) {
    if (chosen(axis) && axis.get(from) != axis.get(to)) axis.set(to, axis.get(from));
  }
}

Case baseline_of(const Case& item, SchemeKind policy) {
  Case baseline;
  if (policy != kSerial) apply_settings(item.current, baseline);
  baseline.scheme.kind = policy;
  baseline.update = item.update == Update::none ? Update::none : Update::at_end;
  copy_axes(item, baseline, &Axis::is_shared);
  return baseline;
}

std::vector<std::string> axis_names() {
  std::vector<std::string> result;
  for (const Axis& axis : axes()) result.push_back(axis.name);
  return result;
}

std::string name_on(const Case& item, const std::function<bool(const Axis&)>& chosen) {
  std::vector<std::string> parts;
  for (const Axis& axis : axes()) {
    if (chosen(axis) && is_shown(axis, item))
      parts.push_back((leads(axis, item) ? "" : axis.name + ":") + axis.get(item));
  }
  return join(parts, "/");
}

std::string case_name(const Case& item) {
  return name_on(item, [](const Axis&) { return true; });
}

std::string contest_name(const Case& item) {
  return name_on(item, [](const Axis& axis) { return axis.role == AxisRole::work; });
}

std::string series_name(const Case& item) {
  Case any_size = item;
  any_size.size = 0;
  any_size.pieces = 1;
  any_size.scheme.bucket = 0;
  return case_name(any_size);
}

std::vector<std::vector<Case>> group_by_series(const std::vector<Case>& cases) {
  return group_by(cases, series_name);
}

std::vector<std::vector<Case>> group_by_contest(const std::vector<Case>& cases) {
  return group_by(cases, contest_name);
}

std::vector<Variables> environments_of(const std::vector<Case>& cases) {
  std::vector<Variables> all;
  for (const Case& item : cases) {
    if (std::ranges::count(all, item.env) == 0) all.push_back(item.env);
  }
  return all;
}

std::string_view why_unread(const std::string& variable, BackendKind backend) {
  const auto is_of = [&](std::string_view family) { return variable.starts_with(family); };
  if (backend == BackendKind::cuda)
    return is_of("DNNL_") || is_of("ONEDNN_") ? "it applies to the host back end only" : "";
  if (variable == "OMP_NUM_THREADS") return "compute uses a thread for each of the rank's cores";
  return is_of("NCCL_") || is_of("CUDA_") || is_of("NVIDIA_")
             ? "it applies to the cuda back end only"
             : "";
}

std::vector<std::string> idle_settings(const Case& item, BackendKind backend) {
  std::vector<std::string> lines;
  for (const Axis& axis : axes()) {
    if (axis.idle == nullptr || axis.is_default(item)) continue;
    if (const auto reason = axis.idle(item, backend)) {
      lines.push_back(fmt::format("{} {} had no effect: {}", axis.name, axis.get(item), *reason));
    }
  }
  for (const auto& [name, value] : item.env) {
    if (const std::string_view reason = why_unread(name, backend); value && !reason.empty())
      lines.push_back(fmt::format("{}={} had no effect: {}", name, *value, reason));
  }
  return lines;
}

AxisValues axis_values(const Case& item) {
  AxisValues values;
  for (const Axis& axis : axes()) {
    if (is_shown(axis, item)) values[axis.name] = axis.get(item);
  }
  return values;
}

Case case_from(const AxisValues& values) {
  Case item;
  for (const Axis& axis : axes()) {
    if (const auto value = values.find(axis.name); value != values.end())
      axis.set(item, value->second);
  }
  return item;
}

}  // namespace overlap
