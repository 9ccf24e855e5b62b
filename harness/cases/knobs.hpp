#pragma once

#include <string>
#include <string_view>

#include "harness/base/names.hpp"
#include "harness/cases/peers.hpp"

namespace overlap {

// The values of the axes that change how a case runs, and leave its work alone.

enum class Priority { normal, high };
enum class LaunchMode { gated, live, graph };
enum class BatchNormMode { automatic, spatial, persistent };
enum class Path { direct, staged };
enum class Buffers { plain, registered, symmetric };
enum class CtaPolicy { usual, efficiency, zero };
enum class Compress { none, fp16 };
enum class Update { none, at_end, per_bucket };

inline Names<Priority> spellings_of(Priority /*tag*/) {
  return {"priority", {{"normal", Priority::normal}, {"high", Priority::high}}};
}

inline Names<LaunchMode> spellings_of(LaunchMode /*tag*/) {
  return {"launch mode",
          {{"gated", LaunchMode::gated}, {"live", LaunchMode::live}, {"graph", LaunchMode::graph}}};
}

inline Names<Buffers> spellings_of(Buffers /*tag*/) {
  using enum Buffers;
  return {"kind of buffers",
          {{"plain", plain}, {"registered", registered}, {"symmetric", symmetric}}};
}

inline Names<CtaPolicy> spellings_of(CtaPolicy /*tag*/) {
  using enum CtaPolicy;
  return {"CTA policy", {{"default", usual}, {"efficiency", efficiency}, {"zero", zero}}};
}

inline Names<BatchNormMode> spellings_of(BatchNormMode /*tag*/) {
  using enum BatchNormMode;
  return {"batch-norm mode",
          {{"auto", automatic}, {"spatial", spatial}, {"persistent", persistent}}};
}

inline Names<Path> spellings_of(Path /*tag*/) {
  return {"path", {{"direct", Path::direct}, {"staged", Path::staged}}};
}

inline Names<Compress> spellings_of(Compress /*tag*/) {
  return {"compression", {{"none", Compress::none}, {"fp16", Compress::fp16}}};
}

inline Names<Update> spellings_of(Update /*tag*/) {
  using enum Update;
  return {"update", {{"none", none}, {"at-end", at_end}, {"per-bucket", per_bucket}}};
}

struct KernelOptions {
  int sm_carveout = 0;
  BatchNormMode bn_mode = BatchNormMode::automatic;

  auto operator<=>(const KernelOptions&) const = default;
};

/// What NCCL fixes when it makes a communicator. A count of 0 is NCCL's choice.
struct CommunicatorOptions {
  int max_ctas = 0;
  int min_ctas = 0;
  CtaPolicy policy = CtaPolicy::usual;
  Peers peers = {};

  auto operator<=>(const CommunicatorOptions&) const = default;
};

/// Which stream launches first where both could, and how much later the other starts.
struct Order {
  bool compute_first = false;
  double offset_us = 0;

  bool operator==(const Order&) const = default;
};

/// For how long a GPU holds compute back, so that a collective released with it starts first. An
/// event takes a few microseconds to reach another stream.
inline constexpr double kHeadStartUs = 20;

bool parse_switch(std::string_view text);
std::vector<std::string> on_or_off();

Order parse_order(std::string_view text);
std::string format_order(const Order& order);

/// A time of up to 10 s with its unit, to the nanosecond: "250us", "1.5ms". "none" and "0" are 0.
double parse_short_time(std::string_view text);
/// Exact, so that parse_short_time gives the same value back.
std::string format_short_time(double microseconds);

enum class LoadKind { none, sm, memory, pcie, cpu };
enum class Direction { h2d, d2h, both };

inline Names<LoadKind> spellings_of(LoadKind /*tag*/) {
  using enum LoadKind;
  return {"load", {{"none", none}, {"sm", sm}, {"memory", memory}, {"pcie", pcie}, {"cpu", cpu}}};
}

inline Names<Direction> spellings_of(Direction /*tag*/) {
  using enum Direction;
  return {"PCIe direction", {{"h2d", h2d}, {"d2h", d2h}, {"both", both}}};
}

/// What a large collective holds on a box with NVLink.
inline constexpr int kUsualCollectiveSms = 16;

inline constexpr const char* kLoadForms =
    "none, sm:COUNT, memory[:GB_PER_S|max[:SMS]], pcie:h2d|d2h|both or cpu:THREADS[:own|other]";

struct LoadSpec {
  LoadKind kind = LoadKind::none;
  int count = 0;  // SMs or threads
  Direction direction = Direction::both;
  double gb_per_s = 0;  // of memory, reads and writes together; 0 is as fast as it goes
  bool other_cores = false;

  bool operator==(const LoadSpec&) const = default;
};

LoadSpec parse_load(std::string_view text);
std::string format_load(const LoadSpec& spec);

/// What the load achieved is counted in.
std::string load_unit(LoadKind kind);

}  // namespace overlap
