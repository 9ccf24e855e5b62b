#pragma once

#include <optional>

#include "bench/advice/decision.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Advice as a job takes it.
struct Paste {
  std::vector<std::string> lines;            // empty where there is none
  std::string not_modelled;                  // what the job has and the measurement had not
  std::vector<std::string> other_form = {};  // the same for another kind of file

  bool operator==(const Paste&) const = default;
};

void add_paste(Report& report, const Paste& paste);
Fields paste_fields(const Paste& paste);

/// What gives a job the case's values of the `chosen` factors, other than its size or policy. Each
/// line is for the shell or for PyTorch, or is a comment in both.
std::vector<std::string> setting_lines(const Case& item, const Factors& chosen,
                                       const RunFacts& facts);

/// A comment that names settings which had one value. Advice holds with them, but they are none.
std::vector<std::string> pinned_lines(const Factors& pinned, const Case& item);

/// A sentence on why PyTorch cannot be given one of the case's `chosen` settings, or empty.
std::string why_no_paste(const Case& item, const Factors& chosen);

/// The size that the paste gives DDP's buckets, if it gives one.
std::optional<Bytes> bucket_to_paste(const Contest& contest);

/// For the pick. Empty if there is none, or if it changes nothing.
Paste paste_for(const Contest& contest, const RunFacts& facts, bool with_bucket = true);

/// The shell's lines, then Python's. A block that mixes the two could be pasted nowhere.
std::vector<std::string> by_language(const std::vector<std::string>& lines);

}  // namespace overlap
