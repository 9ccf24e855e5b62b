#include "bench/trace/export_model.hpp"

#include "bench/trace/profile.hpp"
#include "bench/trace/readers/trace_folder.hpp"
#include "bench/trace/report.hpp"
#include "harness/base/files.hpp"
#include "harness/base/own_files.hpp"
#include "harness/config/model_file.hpp"
#include "harness/output/render.hpp"

namespace overlap::inline trace {
namespace {

/// A model that someone wrote or edited has the same header, but is not spelt exactly as ours.
bool is_exported_model(const std::filesystem::path& path) {
  try {
    const std::string text = read_text_file(path, kMostModelFileBytes);
    Notes ignored;
    return to_csv(model_table(parse_model(path, text, std::nullopt, ignored))) == text;
  } catch (const InputError&) {
    return false;
  }
}

/// One slip of the arguments' order would otherwise overwrite the trace. True if a model is there.
bool require_free_or_model(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!path.has_filename()) throw InputError("name a file, such as model.csv");
  if (!is_directory(absolute(path).parent_path(), ignored))
    throw InputError("there is no folder " + path.parent_path().string());
  require_replaceable(path, "a model", is_exported_model);
  return exists(path, ignored) && file_size(path, ignored) > 0;
}

}  // namespace

Report export_model(const std::vector<std::string>& paths, const NameFilter& comm,
                    const Entry& flag) {
  const std::string& path = flag.only_value();
  const bool replaces = flag.explain_errors([&] { return require_free_or_model(path); });
  if (paths.size() > 1) throw InputError("--export-model takes one trace, or one folder");
  Report report;
  // Data-parallel ranks hold the same model, so a folder's first trace serves.
  for_each_trace(paths, {Detail::operators, comm}, [&](Trace& trace, const std::string& file) {
    const GpuTrace& gpu = require_kernels(trace, file, flag.origin);
    const TracedModel traced = Entry{{}, "cannot export a model from " + file}.explain_errors(
        [&] { return model_of(gpu); });
    replace_file(path, to_csv(model_table(traced.model)));
    Notes notes = gpu.notes;
    notes.insert(notes.end(), traced.notes.begin(), traced.notes.end());
    if (replaces) notes.push_back("It replaces the model that was in " + path + ".");
    report = exported_model_report(traced, file, path, notes);
    return false;
  });
  return report;
}

}  // namespace overlap::inline trace
