#include <algorithm>
#include <set>

#include "harness/config/config_file.hpp"
#include "harness/config/sweeps.hpp"
#include "tests/support/generators.hpp"

namespace overlap {
namespace {

std::set<std::string> names_of(const std::vector<Case>& cases) {
  std::set<std::string> names;
  for (const Case& item : cases) names.insert(case_name(item));
  return names;
}

std::vector<Case> cases_in(const Request& request) {
  return expand_sweeps(request.sweeps, BackendKind::host, 2).cases;
}

/// One or two places of a valid text are replaced, so that the parser gets far before it stumbles.
std::string damaged(std::string text) {
  for (auto left = between(1, 2); left > 0; --left) {
    text.replace(static_cast<std::size_t>(between(0, std::ssize(text))),
                 static_cast<std::size_t>(between(0, 2)),
                 jumble({"x", ":", "0", "-", ".", "..", ",", "9", "2147483647", "e30", "\"", "\n",
                         "[", "=", "G", ";", "\xFF", "nan"},
                        2));
  }
  return text;
}

RC_GTEST_PROP(Sizes, ReadBackExactly, ()) {
  const Bytes bytes = any_bytes(36);
  RC_ASSERT(parse_bytes(format_bytes(bytes)) == bytes);
  RC_ASSERT(parse_bytes(std::to_string(bytes)) == bytes);
}

RC_GTEST_PROP(Sizes, MeanTheSameInEverySpelling, ()) {
  const auto quarters = static_cast<Bytes>(between(1, 256));
  const auto power = static_cast<std::size_t>(between(0, 2));
  const std::string text = one_word({"", " "}) + std::to_string(quarters / 4) + "." +
                           std::to_string(quarters % 4 * 25) + one_word({"", " ", "\xC2\xA0"}) +
                           in_any_case("kmg"[power] + one_word({"", "b", "ib"}));
  RC_ASSERT(parse_bytes(text) == (quarters * 256) << (10 * power));
}

RC_GTEST_PROP(Specs, ReadBackInAnyLetterCase, ()) {
  const ComputeSpec spec = any_kernel();
  RC_ASSERT(parse_compute(in_any_case(spec.text)) == spec);
}

RC_GTEST_PROP(Specs, OnceDamagedAreRefusedOrStillWithinTheLimits, ()) {
  const std::string text = damaged(any_kernel().text);
  try {
    const ComputeSpec spec = parse_compute(text);
    RC_ASSERT(parse_compute(spec.text) == spec);
    RC_ASSERT(spec.footprint > 0U);
    RC_ASSERT(spec.footprint < 5 * sizeof(float) * INT32_MAX);
  } catch (const InputError& error) {
    RC_ASSERT(std::string_view(error.what()).find('\'') != std::string_view::npos);
  }
}

RC_GTEST_PROP(Cases, ShareANameOnlyIfEqual, ()) {
  const Case first = with_any_knobs(any_case());
  Case second = case_from(axis_values(first));
  RC_ASSERT(second == first);
  AxisValues values = every_axis_value(first);
  const std::string axis = std::next(values.begin(), between(0, std::ssize(values) - 1))->first;
  values[axis] = every_axis_value(with_any_knobs(any_case()))[axis];
  second = case_from(values);
  RC_ASSERT((case_name(second) == case_name(first)) == (second == first));
}

RC_GTEST_PROP(Sweeps, AreTheProductOfTheirAxesWithoutRepeats, ()) {
  const std::vector<ComputeSpec> kernels = {any_kernel(), any_kernel()};
  const auto first = static_cast<Bytes>(4 * between(1, 4096));
  const auto doublings = between(0, 6);
  const std::vector<std::int64_t> calls = {between(1, 3), between(1, 3)};
  const std::string toml = "compute = ['" + kernels[0].text + "', '" + kernels[1].text +
                           "']\nsize = '" + format_bytes(first) + ".." +
                           format_bytes((first << doublings) + first - 1) + "'\ncalls = [" +
                           std::to_string(calls[0]) + ", " + std::to_string(calls[1]) + "]\n";
  std::vector<Case> expected;
  for (const ComputeSpec& kernel : kernels) {
    for (const std::int64_t count : calls) {
      for (int step = 0; step <= doublings; ++step) {
        expected.push_back({.compute = kernel,
                            .size = first << step,
                            .total = 4 * (first << doublings),
                            .calls = static_cast<int>(count)});
      }
    }
  }
  const std::vector<Case> cases = cases_in(parse_toml_config("a.toml", toml));
  RC_ASSERT(names_of(cases) == names_of(expected));
  RC_ASSERT(cases.size() == names_of(expected).size());
}

RC_GTEST_PROP(Sweeps, AreTheSameInTomlAndInAnySavedCsv, ()) {
  const std::vector<Case> cases = {any_case(), any_case(), any_case()};
  std::vector<std::string> columns = {"compute", "collective", "size", "total", "calls",
                                      "dtype",   "release",    "load", "cache"};
  std::ranges::rotate(columns, columns.begin() + between(0, 8));
  const std::string separator = one_word({",", ";", "\t"});
  const std::string newline = one_word({"\n", "\r\n", "\r", "\n\n"});
  const std::string mark = one_word({"", "\xEF\xBB\xBF"});
  const auto cell = [&](const std::string& text) {
    const std::string wrap = one_word({"", " ", "\""});
    return wrap + in_any_case(text) + wrap + separator;
  };
  std::string csv = mark + one_word({"", "Cases for Monday" + newline});
  std::string toml = mark;
  for (const std::string& column : columns) csv += cell(column);
  for (const Case& item : cases) {
    csv += newline;
    toml += "[[sweep]]" + newline;
    AxisValues values = every_axis_value(item);
    for (const std::string& column : columns) {
      csv += cell(values[column]);
      toml += in_any_case(column + " = \"" + values[column] + "\"") + newline;
    }
  }
  RC_ASSERT(names_of(cases_in(parse_csv_config("a.csv", csv))) == names_of(cases));
  RC_ASSERT(names_of(cases_in(parse_toml_config("a.toml", toml))) == names_of(cases));
}

RC_GTEST_PROP(Sweeps, OnceDamagedAreRefusedOrStillPossible, ()) {
  const bool is_toml = between(0, 1) == 1;
  const std::string text =
      damaged(is_toml ? "[[sweep]]\nsize = \"64K..1M\"\ntotal = \"16M\"\ncalls = [4, 8]\n"
                      : "size,total,calls\n64K..1M,16M,4\n\"2M\",8M,8\n");
  try {
    for (const Case& item : cases_in((is_toml ? parse_toml_config : parse_csv_config)("a", text))) {
      RC_ASSERT(item.size > 0U);
      RC_ASSERT(item.size <= item.total);
      RC_ASSERT(item.total <= std::min(kMostBytes, item.size * kMostMessages));
    }
  } catch (const InputError& error) {
    RC_ASSERT(std::string_view(error.what()).starts_with("a:"));
  }
}

}  // namespace
}  // namespace overlap
