#include <algorithm>
#include <set>
#include <utility>

#include "bench/nccl_tests/row.hpp"
#include "bench/nccl_tests/run.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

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
