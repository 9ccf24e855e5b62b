#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>
#include <utility>

#include "bench/nccl_tests/log.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

// One row of nccl-tests' text table.

using Words = std::vector<std::string_view>;

/// What a table's heading says about its rows. The defaults are today's.
struct NcclTestsColumns {
  bool known = false;
  bool redop = true;
  bool root = true;
  std::size_t check = 3;  // counted from the time
  std::size_t width = 4;  // of the out-of-place group
  double time_unit_us = 1;
};

template <typename Number>
std::optional<Number> number_in(std::string_view word) {
  Number number{};
  const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || rest != word.data() + word.size()) return std::nullopt;
  return number;
}

double figure_in(std::string_view word) { return number_in<double>(word).value_or(kNone); }
bool has_point(std::string_view word) { return word.find('.') != word.npos; }
std::string_view after_tag(std::string_view word) { return word.substr(word.rfind(':') + 1); }

bool is_redop(std::string_view word) {
  return word == "sum" || word == "prod" || word == "max" || word == "min" || word == "avg" ||
         word == "mulsum" || word == "none";
}

/// nccl-tests gains types as NCCL does, so a word is also taken for one where a row's cells follow.
bool is_type_at(const Words& words, std::size_t at) {
  const std::string_view word = words[at];
  if (nccl_type_bytes(word) > 0) return true;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (applies(figure_in(word)) || !std::ranges::all_of(word, is_plain)) return false;
  if (at + 1 < words.size() && is_redop(words[at + 1])) return true;
  return at + 3 < words.size() && applies(figure_in(words[at + 2]) + figure_in(words[at + 3]));
}

/// The cell at the front of "sumnode0:4336:4338". A host's name may start with digits, so of a
/// root or a count of wrong elements only the first digit is sure, which tells 0 from the rest.
std::string_view glued_cell(std::string_view word) {
  constexpr std::size_t kLongestCell = 8;
  for (std::size_t length = std::min(word.size(), kLongestCell); length > 1; --length) {
    const std::string_view cell = word.substr(0, length);
    const bool is_error = length == 5 && (cell.substr(1, 2) == "e-" || cell.substr(1, 2) == "e+");
    if (nccl_type_bytes(cell) > 0 || is_redop(cell) || cell == "N/A" || cell == "-1" || is_error)
      return cell;
  }
  return word.substr(0, 1);
}

double rounding_error(std::string_view figure) {
  const std::size_t exponent = std::min(figure.find_first_of("eE"), figure.size());
  const std::size_t point = figure.find('.');
  const double decimals = point < exponent ? static_cast<double>(exponent - point - 1) : 0;
  const double scale =
      exponent < figure.size() ? std::floor(std::log10(std::max(figure_in(figure), 1e-9))) : 0;
  return 0.501 * std::pow(10, scale - decimals);
}

/// The `error` column of older versions is a rounding error ("2e-07"), which the footer judges.
bool counts_wrong(std::string_view check) { return number_in<Bytes>(check).value_or(0) > 0; }

Words words_of(std::string_view line) {
  constexpr std::string_view kSpace = " \t\r";
  constexpr std::size_t kMostWords = 64;
  Words words;
  for (auto at = line.find_first_not_of(kSpace); at != line.npos && words.size() < kMostWords;) {
    const auto end = line.find_first_of(kSpace, at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(kSpace, end);
  }
  return words;
}

/// Nothing for a line that is no heading.
std::optional<NcclTestsColumns> parse_heading(const Words& words) {
  const auto has = [&](std::string_view name) { return std::ranges::count(words, name) > 0; };
  if (!has("type") || !has("algbw") || !has("busbw")) return std::nullopt;
  if (has("cputime")) refuse_cpu_times();
  const auto time = std::ranges::find(words, "time");
  if (time == words.end()) return std::nullopt;
  const auto check = std::find_if(time, words.end(), [](std::string_view word) {
    return word == "#wrong" || word == "error" || word == "res";
  });
  const auto width = static_cast<std::size_t>(std::find(time + 1, words.end(), "time") - time);
  return NcclTestsColumns{
      .known = true,
      .redop = has("redop") || has("op"),
      .root = has("root"),
      .check = check == words.end() ? 2 : static_cast<std::size_t>(check - time),
      .width = width,
      .time_unit_us = has("bytes") && has("N") ? 1000.0 : 1.0};  // before 2019, milliseconds
}

/// Drops a debug message of NCCL's from the end of a line. It may be glued to a cell.
void drop_debug_message(Words& words) {
  // "HOST:PID:TID [DEVICE] NCCL INFO ..."
  for (std::size_t i = 2; i + 1 < words.size(); ++i) {
    if (words[i] != "NCCL" || words[i + 1] != "INFO" || !words[i - 1].starts_with('[')) continue;
    const bool follows_cell = i > 2 && !words[i - 3].ends_with(':');
    words[i - 2] = glued_cell(words[i - 2]);
    words.resize(follows_cell ? i - 1 : i - 2);
    return;
  }
}

/// The cells, from the size on, where the line starts a row. Launchers put tags in front.
Words row_start(const Words& words) {
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    if (!number_in<Bytes>(words[i + 1]) || !is_type_at(words, i + 2) ||
        !number_in<Bytes>(after_tag(words[i])))
      continue;
    Words cells(words.begin() + static_cast<std::ptrdiff_t>(i), words.end());
    cells[0] = after_tag(cells[0]);
    return cells;
  }
  return {};
}

/// The cells where the line holds the figures of a row that other output broke up.
Words row_rest(const Words& words) {
  const bool tagged = !words.empty() && words[0].ends_with(':');
  Words cells(words.begin() + (tagged ? 1 : 0), words.end());
  const bool figures = cells.size() >= 4 && applies(figure_in(cells[0])) && has_point(cells[1]) &&
                       has_point(cells[2]) && applies(figure_in(cells[1]) + figure_in(cells[2]));
  return figures ? cells : Words{};
}

/// Nothing unless the out-of-place figures are whole.
std::optional<NcclTestsRow> parse_row(const Words& cells, const NcclTestsColumns& columns) {
  const auto cell = [&](std::size_t i) { return i < cells.size() ? cells[i] : std::string_view(); };
  NcclTestsRow row{.size = number_in<Bytes>(cell(0)).value_or(0),
                   .count = number_in<Bytes>(cell(1)).value_or(0),
                   .type = std::string(cell(2))};
  std::size_t at = 3;
  if (is_redop(cell(at)) && cell(at++) != "none") row.redop = cell(3);
  // Without a heading: bandwidths have a decimal point, and the check that follows them has none.
  if (columns.known ? columns.root : has_point(cell(at + 3))) {
    const auto root = number_in<int>(cell(at++));
    if (!root) return std::nullopt;
    row.root = *root;
  }
  // The check must be there, or the last figure may have been cut.
  const std::string_view check = cell(at + columns.check);
  if (check.empty()) return std::nullopt;
  row.time_us = figure_in(cell(at)) * columns.time_unit_us;
  row.time_error_us = rounding_error(cell(at)) * columns.time_unit_us;
  row.algbw_gb_per_s = figure_in(cell(at + 1));
  row.busbw_gb_per_s = figure_in(cell(at + 2));
  row.checked = columns.check > 2 && applies(figure_in(check));
  row.wrong = counts_wrong(check);
  if (const auto in_place = cell(at + columns.width + columns.check); !in_place.empty()) {
    row.in_place_us = figure_in(cell(at + columns.width)) * columns.time_unit_us;
    row.checked_in_place = columns.check > 2 && applies(figure_in(in_place));
    row.wrong |= counts_wrong(in_place);
  }
  if (!is_coherent(row)) return std::nullopt;
  return row;
}

constexpr std::size_t kMostRecords = 200'000;
constexpr std::string_view kLibraryKey = "ccl-library=";  // NCCL's or RCCL's

/// Empty where `key` is missing or last.
std::string_view word_after(const Words& words, std::string_view key) {
  const auto found = std::ranges::find(words, key);
  return words.end() - found > 1 ? found[1] : std::string_view();
}

bool is_first_line(std::string_view line) {
  return line.find("nThread ") != line.npos && line.find("minBytes") != line.npos;
}

bool is_last_line(std::string_view line) { return line.find("Avg bus bandwidth") != line.npos; }

template <typename Visit>
void for_each_line(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    visit(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

/// Whether several runs wrote at once. A run that crashed also lacks its end when the next begins,
/// but then no start is followed by two headings or two ends.
bool is_interleaved(std::string_view text) {
  int unended = 0;
  int headings = 0;
  int ends = 0;
  bool interleaved = false;
  for_each_line(text, [&](std::string_view line) {
    if (is_first_line(line)) {
      unended = std::max(unended - ends, 0) + 1;
      headings = ends = 0;
    }
    headings += line.find("busbw") != line.npos && line.find("algbw") != line.npos ? 1 : 0;
    ends += is_last_line(line) ? 1 : 0;
    interleaved |= unended > 1 && std::max(headings, ends) > 1;
  });
  return interleaved;
}

/// Goes by words rather than columns, since launchers, shells and NCCL all write among the lines.
class TextReader {
 public:
  explicit TextReader(bool interleaved) : interleaved_(interleaved) {}

  void read(std::string_view line) {
    Words words = words_of(line);
    drop_debug_message(words);
    if (words.empty()) return;
    if (records_ > kMostRecords) throw InputError("it is over the limit of 200,000 rows");
    if (Words cells = row_start(words); !cells.empty()) {
      end_row();
      begin_run();
      cells_ = std::move(cells);
    } else if (const Words rest = row_rest(words); !rest.empty()) {
      if (!cells_.empty()) cells_.insert(cells_.end(), rest.begin(), rest.end());
    } else if (const auto columns = parse_heading(words)) {
      read_heading(*columns);
    } else {
      const auto length = words.back().data() + words.back().size() - line.data();
      read_remark(line.substr(0, static_cast<std::size_t>(length)), words);
    }
  }

  std::vector<NcclTestsRun> finish() {
    end_run();
    return std::move(runs_);
  }

 private:
  bool has_rows() const { return !cells_.empty() || !run_.table.rows.empty(); }

  bool among_copies() const { return interleaved_ && running_ > 0; }

  void read_heading(const NcclTestsColumns& columns) {
    if (!among_copies() && (columns_.known || has_rows())) end_run();
    begin_run();
    columns_ = columns;
    run_.table.in_place_only = std::exchange(in_place_only_, false) || run_.table.in_place_only;
  }

  void read_first_line() {
    if (among_copies()) {
      ++run_.copies;
      if (!named_.empty() && std::exchange(named_, "") != run_.table.collective)
        run_.table.collective = kUnknownCollective;
    } else if (begun_ || has_rows()) {
      end_run();
    }
    begin_run();
    ++running_;
    run_.unfinished = true;
  }

  void read_last_line() {
    if (--running_; among_copies()) return;
    run_.unfinished = false;
    end_run();
  }

  void read_remark(std::string_view line, const Words& words) {
    const auto says = [&](std::string_view text) { return line.find(text) != line.npos; };
    if (says("NCCL INFO") || says("NCCL WARN")) return;
    if (is_first_line(line)) {
      read_first_line();
    } else if (says(" [") &&
               ((says(" Rank ") && says(" device ")) || (says(" Device ") && says(" -> ")))) {
      if (has_rows() && !among_copies()) end_run();
      read_device(line, words);
    } else if (says("Out of bounds values")) {
      run_.table.wrong_data |= says("FAILED");
      run_.unfinished = false;
    } else if (is_last_line(line)) {
      read_last_line();
    } else if (words.back() == "in-place" && says("#")) {
      in_place_only_ = !says("out-of-place");
    } else if (const auto key = line.find(kLibraryKey); key != line.npos) {
      const std::string_view code = line.substr(key + kLibraryKey.size());
      library_ = version_of_code(parse_number(code.substr(0, code.find(' '))));
    } else if (says("NCCL version ") && !has_rows()) {
      const std::string_view version = word_after(words, "version");
      run_.table.nccl_version = printable(version.substr(0, version.find('+')));
    } else if (const std::string named = collective_of_program(line);
               !named.empty() && !says("concluded")) {
      // The program's own word outranks any command line. Two command lines leave it open.
      const bool replaces = says("Collective test starting") || named_.empty() || named_ == named;
      named_ = replaces ? named : kUnknownCollective;
    }
  }

  void read_device(std::string_view line, const Words& words) {
    const std::string_view rank = word_after(words, "Rank");
    // With NCCL_TESTS_SPLIT, each group of ranks runs a collective of its own.
    const std::string_view group = word_after(words, "Group");
    if (group.empty() || group == "0")
      ranks_.insert(rank.empty() ? word_after(words, "Device") : rank);
    is_split_ |= !group.empty() && group != "0";
    if (const double number = parse_number(rank); number >= 0 && number < kMostLoggedRanks)
      last_rank_ = std::max(last_rank_, static_cast<int>(number));
    add_distinct(run_.table.hosts, word_after(words, "on"));
    add_distinct(run_.table.devices, trim(line.substr(line.rfind(']') + 1)));
  }

  void begin_run() {
    if (!begun_ && !named_.empty()) run_.table.collective = std::exchange(named_, "");
    if (!begun_ && !library_.empty()) run_.table.nccl_version = std::exchange(library_, "");
    begun_ = true;
  }

  void end_row() {
    if (cells_.empty()) return;
    if (const auto row = parse_row(cells_, columns_)) {
      run_.table.rows.push_back(*row);
    } else {
      ++run_.unread_rows;
    }
    cells_.clear();
    ++records_;
  }

  void end_run() {
    end_row();
    run_.table.ranks = static_cast<int>(ranks_.size());
    if (!is_split_ && last_rank_ >= run_.table.ranks) {
      run_.table.ranks = last_rank_ + 1;
      run_.table.notes.push_back("The list of devices is shortened; it goes up to rank " +
                                 std::to_string(last_rank_) + ".");
    }
    run_.has_redop_column = columns_.redop;
    run_.has_root_column = columns_.root;
    if (begun_) runs_.push_back(std::move(run_));
    run_ = {};
    columns_ = {};
    ranks_.clear();
    last_rank_ = -1;
    is_split_ = false;
    running_ = 0;
    records_ += begun_ ? 1 : 0;
    begun_ = false;
  }

  bool interleaved_;
  int running_ = 0;             // copies that have begun and not ended
  bool in_place_only_ = false;  // says the line above the next heading
  std::vector<NcclTestsRun> runs_;
  NcclTestsRun run_;
  bool begun_ = false;
  std::size_t records_ = 0;  // rows and runs
  std::string named_;        // the collective of the next run
  std::string library_;      // and its version of NCCL
  NcclTestsColumns columns_;
  std::set<std::string_view> ranks_;
  int last_rank_ = -1;
  bool is_split_ = false;
  Words cells_;  // of the last row, to which later lines may add
};

/// The first line that holds one of the marks, and the mark's place in it.
std::pair<std::string_view, std::size_t> line_with(std::string_view text,
                                                   std::initializer_list<std::string_view> marks) {
  std::size_t first = text.npos;
  for (const std::string_view mark : marks) first = std::min(first, text.find(mark));
  if (first == text.npos) return {};
  const std::size_t begin = text.find_last_of("\r\n", first) + 1;
  return {text.substr(begin, text.find_first_of("\r\n", first) - begin), first - begin};
}

}  // namespace

std::string failure_in(std::string_view text, const std::vector<std::string>& hosts,
                       bool all_ended) {
  constexpr std::size_t kMostLetters = 200;
  const auto died = [](const std::string& host, std::string_view words) {
    return "a run died" + (host.empty() ? "" : " on " + host) + ": " +
           printable(trim(words.substr(0, kMostLetters)));
  };
  if (const auto [line, at] = line_with(text, {": Test NCCL failure", ": Test CUDA failure",
                                               ": Test HIP failure", ": Test timeout"});
      !line.empty()) {
    // The host's name comes before it, and can be glued to a row that was being printed.
    const std::string_view before = line.substr(0, at);
    std::string host;
    for (const std::string& each : hosts) {
      if (before.ends_with(each) && each.size() > host.size()) host = each;
    }
    return died(host.empty() ? printable(before.substr(before.rfind(' ') + 1)) : host,
                line.substr(at + 1));
  }
  if (all_ended) return "";
  const auto [line, at] = line_with(
      text, {"exited on signal", "Segmentation fault", " CANCELLED AT ", "srun: error:", "oom-kill",
             "oom_kill", "ssh: connect to host", ": Test failure"});
  if (!line.empty()) return died("", line);
  // NCCL also warns of what it can do without, so this may not be the cause.
  const std::size_t warning = text.rfind("NCCL WARN");
  if (warning == text.npos || hosts.empty()) return "";
  const std::string_view words = text.substr(warning, kMostLetters);
  return "a run ended early. Its last warning was: " +
         printable(words.substr(0, words.find_first_of("\r\n")));
}

std::vector<NcclTestsRun> runs_in_text(std::string_view text) {
  TextReader reader(is_interleaved(text));
  for_each_line(text, [&](std::string_view line) { reader.read(line); });
  return reader.finish();
}

}  // namespace overlap
