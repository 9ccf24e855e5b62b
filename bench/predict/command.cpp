#include "bench/commands/commands.hpp"

#include "bench/policies/flags.hpp"
#include "bench/predict/report.hpp"
#include "bench/predict/sources.hpp"
#include "harness/cases/axes.hpp"
#include "harness/config/command_line.hpp"
#include "harness/config/sweeps.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

constexpr const char* kIntro =
    R"(Works out a training step's time from the model and a network's speed, without
running anything. Tensor, expert and pipeline parallelism are not predicted.

Examples:
  A step takes 285 ms on one GPU. How long on 3 Gbit/s, and on 25?
    overlap-bench predict --model resnet50 --step 285ms --link 3gbit \
        --bandwidth 25gbit
  On a network that nccl-tests measured:
    overlap-bench predict --model mine.csv --link all_reduce_perf.log
  With the slowdown of compute that tune measured:
    overlap-bench predict --model mine.csv --link results/sweep \
        --profile results/tuned --nominal 3gbit --bandwidth 25gbit)";

std::vector<Bytes> sizes_in(const std::string& text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos) return {size_or_default(text)};
  std::vector<Bytes> sizes;
  for (const std::string& size :
       size_series(parse_bytes(text.substr(0, dots)), parse_bytes(text.substr(dots + 2)), 2))
    sizes.push_back(parse_bytes(size));
  return sizes;
}

std::vector<Bytes> bucket_sizes(const Entries& flags, const Basis& basis) {
  if (const auto given = flags.find("bucket"); given != flags.end()) {
    for (const std::string& list : given->second.values) {
      given->second.explain_errors([&] { refuse_comma_in_number(list, true); });
    }
  }
  std::vector<Bytes> sizes;
  for (const auto& range : flag_list(flags, "bucket", sizes_in)) {
    sizes.insert(sizes.end(), range.begin(), range.end());
  }
  if (!sizes.empty()) return sizes;
  sizes = {0};
  // The best size depends on the latency, so a guess at that must not pick one.
  if (basis.link.is_assumed()) return sizes;
  const Bytes all = gradient_bytes(basis.model);
  for (Bytes size = kMiB; size < all; size *= 4) {
    if (size >= all / 1024) sizes.push_back(size);
  }
  return sizes;
}

std::vector<SchemeKind> policies_in(const std::string& text) {
  std::vector<SchemeKind> kinds;
  for (const std::string& name : policies_named(text)) kinds.push_back(parse_policy(name));
  return kinds;
}

/// FSDP2's settings and `--prefetch` take lists, and resharding is compared unless it is given.
std::vector<SchemeSpec> settings_of(Entries flags, SchemeKind kind, Bytes bucket) {
  Entries lists;
  for (const char* name : {"group", "prefetch", "reshard"}) lists.insert(flags.extract(name));
  lists.try_emplace("reshard", Entry{{"on,off"}, "--reshard"});
  std::vector<SchemeSpec> settings;
  for (const Case& listed : product(lists)) {
    Case item = case_of(flags, kind, bucket);
    copy_axes(listed, item, [&](const Axis& axis) { return lists.contains(axis.name); });
    settings.push_back(without_idle_settings(item).scheme);
  }
  return settings;
}

std::vector<SchemeSpec> policies_from(const Entries& flags, const Settings& settings,
                                      const Basis& basis) {
  std::vector<SchemeKind> kinds;
  for (const auto& named : flag_list(flags, "policy", policies_in))
    kinds.insert(kinds.end(), named.begin(), named.end());
  if (kinds.empty()) kinds = {kDefaultPolicy};
  refuse_idle_flags(flags, kinds, settings);
  std::vector<SchemeSpec> policies;
  for (const SchemeKind kind : kinds) {
    for (const Bytes size : bucket_sizes(flags, basis)) {
      for (const SchemeSpec& policy : settings_of(flags, kind, size)) {
        if (std::ranges::count(policies, policy) == 0) policies.push_back(policy);
      }
    }
  }
  return policies;
}

/// Every mixture of the changes with each other and with none.
std::vector<WhatIf> what_ifs_from(const Invocation& invocation, const Basis& basis) {
  const Entries& flags = invocation.flags;
  const WhatIf as_measured{basis.link.ranks()};
  std::vector<WhatIf> what_ifs = {as_measured};
  const auto vary = [&](auto field, const auto& values) {
    const std::vector<WhatIf> unchanged = what_ifs;
    for (const auto& value : values) {
      for (WhatIf what_if : unchanged) {
        what_if.*field = value;
        if (std::ranges::count(what_ifs, what_if) == 0) what_ifs.push_back(what_if);
      }
    }
  };
  const int ranks = invocation.settings.ranks;
  if (ranks == 1) throw InputError("--ranks: one rank has no link; give 2 or more");
  if (ranks > 1) vary(&WhatIf::ranks, std::vector{ranks});
  vary(&WhatIf::rate, flag_list(flags, "bandwidth", parse_rate));
  vary(&WhatIf::compress, flag_list(flags, "compress", parse_name<Compress>));
  if (what_ifs.back().compress == Compress::fp16 && basis.dtype != DataType::fp32) {
    throw InputError("--compress: " + name_of(basis.dtype) + " gradients are 16 bits already");
  }
  std::erase(what_ifs, as_measured);
  return what_ifs;
}

double parse_step_us(const std::string& text) {
  if (applies(parse_number(text)))
    throw InputError("'" + text + "' needs its unit, like 285ms or 1.2s");
  return 1e6 * parse_seconds(text);
}

int predict_steps(const Invocation& invocation) {
  Entries flags = invocation.flags;
  Sources sources;
  Model model = model_from(invocation, "--model mine.csv", flags, sources.notes);
  const DataType dtype = type_from(flags, model);
  if (!flags.contains("link"))
    throw InputError("--link is needed, like --link 3gbit or --link all_reduce_perf.log");
  const Givens givens{flags.at("link").values, text_flag(flags, "profile"),
                      invocation.settings.ranks, flag_value(flags, "step", kNone, parse_step_us),
                      micro_batches_in(flags)};
  Basis basis = read_basis(std::move(model), dtype, givens, sources);
  if (basis.link.is_assumed() && flags.contains("nominal"))
    throw InputError("--nominal goes with a measured link, and --link is a rate here");
  basis.nominal_rate = flag_value(flags, "nominal", kNone, parse_rate);
  const std::vector<SchemeSpec> policies = policies_from(flags, invocation.settings, basis);
  if (flags.contains("ds-config")) basis.ds_config = text_flag(flags, "ds-config");
  basis.param_dtype = flag_value(
      flags, "param-dtype", basis.param_dtype,
      [](const std::string& text) { return case_from({{"param-dtype", text}}).param_dtype; });
  for (const SchemeSpec& policy : policies) {
    if (basis.framework == kSerial) basis.framework = policy.kind;
    add_new_notes(
        policy_notes(
            policy.kind,
            {.dtype = dtype, .param_dtype = basis.param_dtype, .ds_config = basis.ds_config},
            basis.model),
        sources.notes);
  }
  const auto needs_it = [&](const SchemeSpec& policy) {
    return needs_forward({.scheme = policy, .micro_batches = basis.micro_batches});
  };
  if (!has_forward(basis.model) && std::ranges::any_of(policies, needs_it)) {
    basis.assume_forward();
    sources.notes.emplace_back(kAssumedForwardNote);
  }
  const Forecast forecast = make_forecast(basis, what_ifs_from(invocation, basis), policies);
  print_report(prediction_report(basis, sources, forecast), invocation.settings.format,
               invocation.screen);
  return kExitDone;
}

}  // namespace

Command predict_command() {
  return {.name = "predict",
          .summary = "Predict a model's step on a network that you do not have",
          .intro = kIntro,
          .footer = "Exit codes: 0 done, 2 bad input.",
          .options = with_policy_flags(
              {{"link", "LINK",
                "the network: a speed like 3gbit, a result folder of run, or an nccl-tests log. "
                "Repeat it for logs of all-gather and reduce-scatter"},
               {"step", "TIME",
                "how long a step takes on one GPU, with all its micro-batches, like 285ms. Needed "
                "if the model has no times of its own"},
               {"profile", "DIR",
                "a result folder of tune or run, for the layers' times and for how much overlap "
                "slows them"},
               {"nominal", "RATE",
                "the advertised speed of the network that --link measured, like 3gbit"},
               {"bandwidth", "LIST",
                "also predict for a network of this advertised speed, like 25gbit"},
               {"compress", "LIST", "fp16: also predict with fp32 gradients sent as fp16",
                printed_names<Compress>},
               {"policy", "LIST",
                find_axis("policy")->help + "\nall: every one that does not shard the weights",
                find_axis("policy")->choices},
               {"bucket", "LIST",
                "the sizes of a gradient bucket to compare: 25M, 1M..64M, or default (without the "
                "flag, several if --link was measured)"}},
              "the number of GPUs (default 2). With a measured --link, also predict for this many"),
          .common_flags = "model batch seq link step bandwidth policy ranks verbose",
          .run = predict_steps};
}

}  // namespace overlap
