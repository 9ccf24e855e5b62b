#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "harness/config/config_file.hpp"
#include "harness/config/settings.hpp"

namespace overlap {
namespace {

std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  throw InputError("takes text, a number or a list of them");
}

class Reader {
 public:
  explicit Reader(std::string file_name) : file_name_(std::move(file_name)) {}

  Request read(const toml::table& root) const {
    std::vector<std::string> valid = sweep_keys();
    for (const Option& option : options()) valid.push_back(option.name);
    valid.emplace_back("sweep");

    Request request;
    Entries shared_axes = entries_of(root, valid);
    for (const Option& option : options())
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
        const bool misplaced = std::ranges::count(options(), name, &Option::name) > 0;
        throw InputError(where(key) + ": " +
                         (misplaced ? name + " holds for the whole run; move it above [[sweep]]"
                                    : unknown_word("key", key.str(), valid)));
      }
      if (name == "sweep") continue;
      Entry entry{{}, where(key) + ": " + name};
      entry.explain_errors([&, &value = node] {
        if (entries.contains(name)) throw InputError("is given twice");
        const toml::array* const list = value.as_array();
        if (list == nullptr) return entry.values.push_back(scalar_text(value));
        if (list->empty()) throw InputError("the list is empty");
        for (const toml::node& each : *list) entry.values.push_back(scalar_text(each));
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
  try {
    return Reader(file_name).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    const auto line = error.source().begin.line;
    const std::vector<std::string> lines = split(text, '\n');
    constexpr std::size_t kShownLetters = 100;
    const std::string shown =
        line >= 1 && line <= lines.size() ? lines[line - 1].substr(0, kShownLetters) : "";
    const bool bare_value =
        shown.find('=') != std::string::npos && shown.find('"') == std::string::npos;
    throw InputError(fmt::format("{}:{}: not valid TOML{}: {}\n    {}", file_name, line,
                                 bare_value ? " (text needs quotes, like size = \"4M\")" : "",
                                 error.description(), shown));
  }
}

}  // namespace overlap
