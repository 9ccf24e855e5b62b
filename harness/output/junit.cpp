#include <fmt/format.h>

#include <algorithm>

#include "harness/base/json.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

using Result = TestSuite::Result;

/// For an attribute's value. XML cannot hold control characters, or bytes that are not UTF-8.
std::string xml_text(const std::string& text) {
  std::string escaped;
  for (const char letter : as_utf8(text)) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", int{letter})
                       : std::string(1, letter >= 0 && letter < ' ' ? ' ' : letter);
  }
  return escaped;
}

std::string outcome_element(const TestSuite::Test& test) {
  const auto element = [&](std::string_view name) {
    return fmt::format("<{} message=\"{}\"/>", name, xml_text(test.message));
  };
  switch (test.result) {
    case Result::failure: return element("failure");
    case Result::error: return element("error");
    case Result::skipped: return element("skipped");
    case Result::passed: break;
  }
  return "";
}

}  // namespace

std::string to_junit(const TestSuite& suite) {
  std::string body = "    <properties>\n";
  for (const auto& [name, value] : suite.properties) {
    body += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", xml_text(name),
                        xml_text(value));
  }
  body += "    </properties>\n";
  for (const TestSuite::Test& test : suite.tests) {
    body += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n",
                        xml_text(suite.class_name), xml_text(test.name), outcome_element(test));
  }
  const auto count = [&](Result result) {
    return std::ranges::count(suite.tests, result, &TestSuite::Test::result);
  };
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n"
      "{}  </testsuite>\n</testsuites>\n",
      xml_text(suite.name), suite.tests.size(), count(Result::failure), count(Result::error),
      count(Result::skipped), body);
}

}  // namespace overlap
