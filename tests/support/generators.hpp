#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "harness/cases/axes.hpp"

// Random values, drawn inside a property. A failure prints the seed, and RC_PARAMS repeats it.
namespace overlap {

/// From the whole range at once, where RapidCheck alone would keep near its low end.
inline std::int64_t between(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

template <typename Container>
auto one_of(const Container& choices) {
  return choices[static_cast<std::size_t>(between(0, std::ssize(choices) - 1))];
}

inline std::string one_word(const std::vector<std::string>& words) { return one_of(words); }

/// Up to 2^bits, with every magnitude as likely.
inline Bytes any_bytes(int bits) {
  const std::int64_t shift = between(0, bits);
  return static_cast<Bytes>(between(1, std::int64_t{1} << between(0, bits - shift))) << shift;
}

/// Any built-in kernel's example, with other numbers and words.
inline ComputeSpec any_kernel() {
  std::vector all(Registered<KernelType>::all().begin(), Registered<KernelType>::all().end());
  std::erase_if(all, [](const KernelType& each) { return each.source != KernelSource::built_in; });
  const KernelType type = one_of(all);
  std::vector<std::string> fields = {std::string(type.name)};
  for (const std::string& field : split(type.example, ':')) {
    std::vector<std::string> parts = split(field, 'x');
    for (std::string& part : parts) {
      if (part == "fp32") part = one_word({"fp32", "fp16", "bf16"});
      if (part == "nhwc") part = one_word({"nhwc", "nchw"});
      if (std::isdigit(part[0]) != 0)
        part = std::to_string(between(2, parts.size() > 2 ? 200 : 1000));
    }
    fields.push_back(join(parts, "x"));
  }
  if (type.form.ends_with("[:relu]") && between(0, 1) == 1) fields.emplace_back("relu");
  return parse_compute(join(fields, ":"));
}

inline Case any_case() {
  Case item = case_from({{"collective", one_word({"all-reduce", "all-gather", "all-to-all"})},
                         {"dtype", one_word({"fp32", "fp16", "bf16"})},
                         {"release", one_word({"paced", "at-once"})},
                         {"load", one_word({"none", "sm:16", "pcie:d2h", "cpu:3"})},
                         {"cache", one_word({"warm", "cold"})}});
  item.compute = any_kernel();
  item.size = 4 * any_bytes(24);
  item.total = item.size * static_cast<Bytes>(between(1, 64));
  item.calls = static_cast<int>(between(0, 1) * between(1, kMostCalls));
  return item;
}

/// Those at their default too.
inline AxisValues every_axis_value(const Case& item) {
  AxisValues values = axis_values(item);
  for (const Axis& axis : axes()) {
    if (axis.is_for(item.family())) values[axis.name] = axis.get(item);
  }
  return values;
}

inline Case with_any_knobs(const Case& item) {
  const auto any_time = [] {
    return std::to_string(between(0, 9999)) + one_word({"us", ".5us", "ms", ".125ms"});
  };
  AxisValues values = axis_values(item);
  values.insert_or_assign("load",
                          one_word({"memory", "memory:0.771:2", "memory:max:4", "cpu:2:other"}));
  values.insert({{"pulse", any_time()},
                 {"skew", any_time()},
                 {"order", one_word({"comm-first:", "compute-first:"}) + any_time()},
                 {"max-ctas", std::to_string(between(1, 64))},
                 {"min-ctas", std::to_string(between(1, 64))},
                 {"buffers", one_word({"plain", "registered", "symmetric"})},
                 {"cta-policy", one_word({"default", "efficiency", "zero"})},
                 {"in-place", one_word({"on", "off"})},
                 {"sm-carveout", std::to_string(between(0, 64))},
                 {"env", one_word({"none", "NCCL_ALGO=Ring", "NCCL_PROTO=^LL;NCCL_ALGO=unset"})}});
  return case_from(values);
}

inline std::string in_any_case(std::string text) {
  for (char& letter : text) {
    if (between(0, 1) == 1) letter = static_cast<char>(std::toupper(letter));
  }
  return text;
}

/// Text of pieces that mean something to a parser, in any order.
inline std::string jumble(const std::vector<std::string>& pieces, int most) {
  std::string text;
  for (auto left = between(0, most); left > 0; --left) text += one_of(pieces);
  return text;
}

}  // namespace overlap
