#include "bench/trace/export_model.hpp"

#include "bench/trace/profile.hpp"
#include "bench/trace/readers/trace_folder.hpp"
#include "bench/trace/report.hpp"
#include "harness/base/files.hpp"
#include "harness/base/own_files.hpp"
#include "harness/output/render.hpp"

namespace overlap {
namespace {

/// One slip of the arguments' order would otherwise overwrite the trace. Nothing can tell a model
/// that was exported from one that was then edited, so only the same text is written over.
void require_free(const std::filesystem::path& path, const std::string& text) {
  std::error_code ignored;
  if (!path.has_filename()) throw InputError("name a file, such as model.csv");
  if (!is_directory(absolute(path).parent_path(), ignored))
    throw InputError("there is no folder " + path.parent_path().string());
  require_replaceable(path, "the same model as one", [&](const std::filesystem::path& old) {
    return file_size(old) == text.size() && read_text_file(old, text.size()) == text;
  });
}

}  // namespace

Report export_model(const std::vector<std::string>& paths, const NameFilter& comm,
                    const Entry& flag) {
  const std::string& path = flag.only_value();
  if (paths.size() > 1) throw InputError("--export-model takes one trace, or one folder");
  Report report;
  // Data-parallel ranks hold the same model, so a folder's first trace serves.
  for_each_trace(paths, {Detail::operators, comm}, [&](Trace& trace, const std::string& file) {
    const GpuTrace& gpu = require_kernels(trace, file, flag.origin);
    const TracedModel traced = Entry{{}, "cannot export a model from " + file}.explain_errors(
        [&] { return model_of(gpu); });
    const std::string text = to_csv(model_table(traced.model));
    flag.explain_errors([&] { require_free(path, text); });
    replace_file(path, text);
    Notes notes = gpu.notes;
    notes.insert(notes.end(), traced.notes.begin(), traced.notes.end());
    report = exported_model_report(traced, file, path, notes);
    return false;
  });
  return report;
}

}  // namespace overlap
