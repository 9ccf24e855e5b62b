#include "bench/results/manifest.hpp"

#include <nlohmann/json.hpp>

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <zlib.h>

#include <fstream>

#include "harness/plan/json.hpp"

namespace overlap {
namespace {

/// What must stay the same about a rank. A requeued job may get other GPUs of the same kind.
std::string rank_difference(const RankInfo& saved, RankInfo now, bool has_fabric_variables) {
  if (saved.host != now.host) return fmt::format("host {} (now {})", saved.host, now.host);
  if (saved.device.name != now.device.name) return "another GPU model";
  if (saved.cpu.model != now.cpu.model || saved.cpu.cores != now.cpu.cores)
    return "other CPU cores";
  if (saved.versions != now.versions) return "other library versions";
  if (saved.nccl_conf && saved.nccl_conf != now.nccl_conf) return "another nccl.conf";
  std::erase_if(now.environment, [&](const auto& each) {
    return !has_fabric_variables && is_fabric_variable(each.first) && each.first != "UCX_TLS";
  });
  auto variables = saved.environment;
  variables.insert(now.environment.begin(), now.environment.end());
  variables.erase("CUDA_VISIBLE_DEVICES");
  for (const auto& [name, value] : variables) {
    const auto current = now.environment.find(name);
    if (!saved.environment.contains(name) || current == now.environment.end() ||
        current->second != value) {
      return "another value of " + name;
    }
  }
  return "";
}

std::string describe_nccl_conf(const RankInfo& rank) {
  if (!rank.nccl_conf) return "(not recorded)";
  std::vector<std::string> settings;
  for (const auto& [name, value] : *rank.nccl_conf) settings.push_back(name + "=" + value);
  return settings.empty() ? "(none)" : join(settings, " ");
}

std::map<std::string, std::string> checksums_of(const std::map<std::string, std::string>& files) {
  std::map<std::string, std::string> checksums;
  for (const auto& [typed, path] : files) {
    std::ifstream file(path, std::ios::binary);
    const std::vector<Bytef> bytes(std::istreambuf_iterator<char>(file), {});
    checksums[typed] = fmt::format("{:08x}", crc32_z(0, bytes.data(), bytes.size()));
  }
  return checksums;
}

}  // namespace

Manifest make_manifest(const Plan& plan, const Machine& machine) {
  return {.kind = parse_name<ResultKind>(plan.command),
          .command = plan.command_line,
          .created = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
          .backend = plan.settings.backend,
          .method = plan.settings.method,
          .notes = plan.notes,
          .machine = machine,
          .cases = plan.cases,
          .pilot_calls = plan.pilot_calls,
          .model = plan.model,
          .python = plan.settings.python == Settings{}.python ? "" : plan.settings.python,
          .model_name = plan.settings.model,
          .checkpointing = plan.settings.checkpointing,
          .kernel_checksums = checksums_of(plan.kernel_files)};
}

std::string manifest_text(const Manifest& manifest) {
  return json_text({{"format_version", kFormatVersion},
                    {"version", OVERLAP_VERSION},
                    {"kind", name_of(manifest.kind)},
                    {"command", manifest.command},
                    {"created", manifest.created},
                    {"backend", name_of(manifest.backend)},
                    {"simulated", is_simulated(manifest.machine)},
                    {"ranks", manifest.machine.size()},
                    {"method", manifest.method},
                    {"notes", manifest.notes},
                    {"pilot_calls", manifest.pilot_calls},
                    {"transports", manifest.transports},
                    {"machine", manifest.machine},
                    {"cases", manifest.cases},
                    {"stand_ins", manifest.added_cases},
                    {"model", manifest.model},
                    {"model_name", manifest.model_name},
                    {"checkpointing", manifest.checkpointing},
                    {"layer_us", manifest.layer_us},
                    {"findings", manifest.findings},
                    {"device_bytes", manifest.device_bytes},
                    {"python", manifest.python},
                    {"has_fabric_variables", manifest.has_fabric_variables},
                    {"kernel_checksums", manifest.kernel_checksums}});
}

Manifest parse_manifest(const std::string& text) {
  try {
    const Json json = Json::parse(text);
    if (const int version = json.at("format_version"); version != kFormatVersion) {
      throw InputError(fmt::format("its format version is {}, and this overlap-bench reads {}",
                                   version, kFormatVersion));
    }
    if (json.value("kind", "") == kScalingKind)
      throw InputError("it holds several numbers of ranks; name one of the ranks-N folders in it");
    Manifest manifest;
    json.at("command").get_to(manifest.command);
    json.at("created").get_to(manifest.created);
    manifest.backend = parse_name<BackendKind>(json.at("backend").get<std::string>());
    // A key that only some commands need may be missing.
    Json method = Method{};
    method.update(json.at("method"));
    method.get_to(manifest.method);
    manifest.kind = parse_name<ResultKind>(json.value("kind", "run"));
    json.value("stand_ins", Json::array()).get_to(manifest.added_cases);
    json.value("model", Json::array()).get_to(manifest.model);
    json.value("layer_us", Json::array()).get_to(manifest.layer_us);
    json.value("findings", Json::array()).get_to(manifest.findings);
    manifest.device_bytes = json.value("device_bytes", Bytes{0});
    manifest.python = json.value("python", "");
    manifest.model_name = json.value("model_name", "");
    manifest.checkpointing = json.value("checkpointing", false);
    json.at("notes").get_to(manifest.notes);
    json.at("transports").get_to(manifest.transports);
    Json machine = json.at("machine");
    for (Json& rank : machine) {  // not every folder has these
      rank.emplace("nccl_conf", nullptr);
      rank.at("device").emplace("reachable_gpus", -1);
      rank.at("device").emplace("has_nvlink", false);
    }
    machine.get_to(manifest.machine);
    for (RankInfo& rank : manifest.machine) {  // a secret in a folder must not reach its page
      rank.environment = worth_recording(rank.environment);
      if (rank.nccl_conf) rank.nccl_conf = worth_recording(*rank.nccl_conf);
    }
    manifest.has_fabric_variables = json.value("has_fabric_variables", false);
    json.value("kernel_checksums", Json::object()).get_to(manifest.kernel_checksums);
    json.at("cases").get_to(manifest.cases);
    json.at("pilot_calls").get_to(manifest.pilot_calls);
    if (manifest.machine.empty()) throw InputError("it lists no ranks");
    return manifest;
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
}

RunFacts facts_of(const Manifest& manifest) {
  RunFacts facts = facts_of(manifest.machine, manifest.backend, manifest.method.check);
  facts.python = manifest.python;
  facts.model = manifest.model_name;
  if (manifest.kind == ResultKind::tuning) facts.depth = Depth::totals;
  return facts;
}

bool is_unfinished(const Manifest& manifest, std::size_t finished) {
  return finished < (manifest.kind == ResultKind::explanation ? 1 : manifest.cases.size());
}

std::vector<std::string> notes_of(const Manifest& manifest, std::size_t finished) {
  std::vector<std::string> notes = manifest.notes;
  if (!manifest.method.check) notes.emplace_back("Outputs were not checked (--check off).");
  notes.insert(notes.end(), manifest.findings.begin(), manifest.findings.end());
  if (is_unfinished(manifest, finished)) {
    notes.push_back(fmt::format("The run is unfinished: it has {} of {}.", finished,
                                counted(manifest.cases.size(), "case")));
  }
  return notes;
}

std::map<std::string, std::string> describe_environment(const Manifest& manifest) {
  std::map<std::string, std::set<std::string>> values;
  for (const RankInfo& rank : manifest.machine) {
    values["host"].insert(rank.host);
    values["CPU"].insert(rank.cpu.model);
    values["cores a rank"].insert(std::to_string(rank.cpu.cores));
    for (const auto& [library, version] : rank.versions)
      values[library + " version"].insert(version);
    for (const auto& [name, value] : rank.environment) values["$" + name].insert(value);
    if (manifest.backend != BackendKind::cuda) continue;
    values["nccl.conf"].insert(describe_nccl_conf(rank));
    values["GPU"].insert(rank.device.name);
    values["GPU bus ids"].insert(rank.device.bus_id);
    values["GPU peers a rank"].insert(std::to_string(rank.device.peers.size()));
    values["NCCL transport"] =
        manifest.transports.empty() ? std::set<std::string>{"(not recorded)"} : manifest.transports;
  }
  std::map<std::string, std::string> described;
  for (const auto& [name, all] : values) described[name] = join({all.begin(), all.end()}, ", ");
  for (const auto& [file, checksum] : manifest.kernel_checksums)
    described["checksum of " + file] = checksum;
  return described;
}

std::string why_not_resumable(const Manifest& saved, const Manifest& now) {
  if (saved.backend != now.backend) return fmt::format("the {} back end", name_of(saved.backend));
  if (saved.machine.size() != now.machine.size()) return counted(saved.machine.size(), "rank");
  if (saved.kind != now.kind) return "overlap-bench " + name_of(saved.kind);
  if (!is_same_work(saved.model, now.model)) return "another model";
  if (saved.cases != now.cases) return "other cases";
  for (const auto& [file, checksum] : now.kernel_checksums) {
    if (saved.kernel_checksums.contains(file) && saved.kernel_checksums.at(file) != checksum)
      return fmt::format("another version of {}, so measure again into a new folder", file);
  }
  const Json method = saved.method;
  for (const auto& [key, value] : method.items()) {
    if (key == "launches" && saved.method.launches != now.method.launches)
      return saved.method.launches == 0
                 ? "no --launches"
                 : "--launches " + (value == kAutoLaunches ? "auto" : value.dump());
    if (Json(now.method).at(key) != value) return fmt::format("another {} ({})", key, value.dump());
  }
  for (std::size_t rank = 0; rank < saved.machine.size(); ++rank) {
    std::string difference =
        rank_difference(saved.machine[rank], now.machine[rank], saved.has_fabric_variables);
    if (!difference.empty()) return difference;
  }
  return "";
}

}  // namespace overlap
