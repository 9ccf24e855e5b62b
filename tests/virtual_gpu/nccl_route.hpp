#pragma once

#include <cstddef>
#include <string>

#include "tests/virtual_gpu/nccl_buffers.hpp"

namespace virtual_gpu {

enum class CollectiveKind { all_reduce, all_gather, reduce_scatter, all_to_all, send_recv };
enum class Policy { usual, efficiency, zero };

struct Communicator {
  int ctas = 0;
  int min_ctas = 0;
  Policy policy = Policy::usual;
  bool has_copy_engines = false;  // set up, at their first use
  bool is_connected = false;      // likewise
  bool has_graph_memory = false;
};

struct Request {
  CollectiveKind kind;
  std::size_t bytes;
  Registration buffers;  // the lesser of the two
  bool in_place;
  bool is_one_call;  // and no group of sends and receives
};

struct Route {
  int ctas;
  double share_of_link;
  const char* kernel;  // null on copy engines
  bool through_windows = false;
};

/// The scenario's, unless NCCL's variables keep it from peer access.
std::string transport();

/// Chooses as NCCL 2.28 does on one host, without a word where it falls back, and logs as it does.
Route choose_route(Communicator& communicator, const Request& request);

/// How many of this rank's calls would have waited, on the host, for the other ranks to make
/// theirs.
long meetings_of_hosts();

}  // namespace virtual_gpu
