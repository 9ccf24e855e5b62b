#include "harness/config/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>
#include <algorithm>

#include "harness/base/files.hpp"
#include "harness/cases/axes.hpp"
#include "harness/config/csv_table.hpp"
#include "harness/config/shipped_files.hpp"

namespace overlap {
namespace {

std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  throw InputError("takes text, a number or a list of them");
}

/// Settles what a comma in a quoted number means, or refuses it.
std::string without_decimal_comma(const std::string& key, const std::string& value) {
  if (value.find(',') == std::string::npos) return value;
  if (const Axis* const axis = find_axis(key); axis != nullptr && axis->takes_number())
    refuse_comma_in_number(value, axis->takes_bytes());
  constexpr std::string_view kOneNumber[] = {"budget", "maxbytes", "minbytes", "precision",
                                             "timeout"};
  if (std::ranges::count(kOneNumber, key) == 0) return value;
  return NumberStyle({}, ';').plain(value, key.ends_with("bytes"));
}

/// What a person probably did to a line that is not TOML.
std::string_view likely_cause(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (has("\u201C") || has("\u201D") || has("\u2018") || has("\u2019"))
    return " (it has curly quotes; write straight ones)";
  if (has("\u00A0")) return " (it has a no-break space; type a plain one)";
  if (!line.empty() && !has("=") && !has("[") && !has("\""))
    return " (write key = value, or start a title or comment with #)";
  if (has("=") && !has("\"")) return " (text needs quotes, like size = \"4M\")";
  return "";
}

/// toml++ recurses once for each part of a dotted key, so a long enough line overflows the stack.
void refuse_long_lines(const std::string& file_name, std::string_view text) {
  constexpr Bytes kMostLineBytes = 32 * kKiB;
  for (std::size_t line = 1, begin = 0; begin < text.size(); ++line) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    if (end - begin > kMostLineBytes) {
      throw InputError(fmt::format("{}:{}: the line is over the limit of {}; a list may span lines",
                                   file_name, line, format_bytes(kMostLineBytes)));
    }
    begin = end + 1;
  }
}

class Reader {
 public:
  explicit Reader(std::string file_name) : file_name_(std::move(file_name)) {}

  Request read(const toml::table& root) const {
    std::vector<std::string> valid = sweep_keys();
    for (const Option& option : all_settings()) valid.push_back(option.name);
    valid.emplace_back("sweep");

    Request request;
    Entries shared_axes = entries_of(root, valid);
    for (const Option& option : all_settings())
      request.settings.insert(shared_axes.extract(option.name));
    for (const auto& [key, node] : root) {
      if (normal_spelling(key.str()) != "sweep") continue;
      if (const auto* single = node.as_table()) {
        request.sweeps.push_back(read_sweep(*single, shared_axes));
      } else if (node.is_array_of_tables()) {
        for (const toml::node& each : *node.as_array()) {
          request.sweeps.push_back(read_sweep(*each.as_table(), shared_axes));
        }
      } else {
        throw InputError(where(key) + ": write each sweep under a [[sweep]] line");
      }
    }
    if (request.sweeps.empty()) {
      if (shared_axes.empty()) {
        throw InputError(file_name_ + ": holds no sweep; add [[sweep]] with compute and size");
      }
      request.sweeps.emplace_back().axes = shared_axes;
    }
    return request;
  }

 private:
  std::string where(const toml::key& key) const {
    return fmt::format("{}:{}", file_name_, key.source().begin.line);
  }

  Entries entries_of(const toml::table& table, const std::vector<std::string>& valid) const {
    Entries entries;
    for (const auto& [key, node] : table) {
      const std::string name = normal_spelling(key.str());
      if (std::ranges::count(valid, name) == 0) {
        const bool misplaced = std::ranges::count(all_settings(), name, &Option::name) > 0;
        throw InputError(where(key) + ": " +
                         (misplaced ? name + " holds for the whole run; move it above [[sweep]]"
                                    : unknown_word("key", key.str(), valid)));
      }
      if (name == "sweep") continue;
      Entry entry{{}, where(key) + ": " + name};
      entry.explain_errors([&, &value = node] {
        if (entries.contains(name)) throw InputError("is given twice");
        const auto add = [&](const toml::node& scalar) {
          entry.values.push_back(without_decimal_comma(name, scalar_text(scalar)));
        };
        const toml::array* const list = value.as_array();
        if (list == nullptr) return add(value);
        if (list->empty()) throw InputError("the list is empty");
        for (const toml::node& each : *list) add(each);
      });
      entries[name] = entry;
    }
    return entries;
  }

  Sweep read_sweep(const toml::table& table, const Entries& shared_axes) const {
    std::vector<std::string> valid = sweep_keys();
    valid.insert(valid.end(), {"backend", "min-ranks", "max-ranks", "note"});
    Entries entries = entries_of(table, valid);
    const auto take = [&](const char* key, auto& into, auto parse) {
      if (const auto found = entries.extract(key)) {
        const Entry& entry = found.mapped();
        into = entry.explain_errors([&] { return parse(entry.only_value()); });
      }
    };
    const auto rank_count = [](std::string_view text) {
      return static_cast<int>(parse_integer(text, 1, kMostRanks));
    };
    Sweep sweep;
    take("backend", sweep.backend, parse_name<BackendKind>);
    take("min-ranks", sweep.min_ranks, rank_count);
    take("max-ranks", sweep.max_ranks, rank_count);
    take("note", sweep.note, trim);
    sweep.axes = overlay(shared_axes, entries);
    return sweep;
  }

  std::string file_name_;
};

}  // namespace

Request parse_toml_config(const std::string& file_name, std::string_view text) {
  std::string document(text);
  if (text.find('\n') == std::string::npos) std::ranges::replace(document, '\r', '\n');
  refuse_long_lines(file_name, document);
  try {
    return Reader(file_name).read(toml::parse(document));
  } catch (const toml::parse_error& error) {
    const auto number = error.source().begin.line;
    const std::vector<std::string> lines = split(document, '\n');
    const std::string line = number >= 1 && number <= lines.size() ? lines[number - 1] : "";
    constexpr std::size_t kShownLetters = 100;
    throw InputError(fmt::format("{}:{}: not valid TOML{}: {}\n    {}", file_name, number,
                                 likely_cause(line), error.description(),
                                 line.substr(0, kShownLetters)));
  }
}

Request read_config(const std::filesystem::path& name) {
  const std::filesystem::path path = find_config(name);
  const std::string text = read_text_file(path, 16 * kMiB);
  const std::string extension = lower(path.extension().string());
  const bool is_table = extension == ".csv" || extension == ".tsv";
  Request request = is_table ? parse_csv_config(path, text) : parse_toml_config(path, text);
  // A model is looked for beside the config that names it first.
  if (const auto model = request.settings.find("model"); model != request.settings.end()) {
    std::string& file = model->second.values.front();
    std::error_code ignored;
    if (is_regular_file(path.parent_path() / file, ignored)) file = path.parent_path() / file;
  }
  return request;
}

}  // namespace overlap
