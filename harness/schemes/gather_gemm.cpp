// A gather that feeds a GEMM, as in tensor parallelism. The GEMM is cut by rows into a piece for
// each message, and piece i waits for message i.

#include <fmt/format.h>

#include "harness/cases/case.hpp"

namespace overlap {
namespace {

/// The same GEMM with the rows from part `piece` of `pieces`. The pieces differ by a row at most.
ComputeSpec rows_of(const ComputeSpec& gemm, std::size_t piece, std::size_t pieces) {
  KernelFields fields = split(gemm.text, ':');
  if (fields[0] != "gemm" || !gemm.joined.empty())
    throw Unsupported("release gather-gemm needs one gemm as its compute");
  std::vector<std::string> shape = split(fields[1], 'x');
  const std::size_t rows = std::stoul(shape[0]);
  if (rows < pieces) {
    throw Unsupported(fmt::format("the GEMM's {} rows cannot be cut into {} pieces; raise the size",
                                  rows, pieces));
  }
  shape[0] = std::to_string(rows * (piece + 1) / pieces - rows * piece / pieces);
  fields[1] = join(shape, "x");
  return parse_compute(join(fields, ":"));
}

/// With the total as one message, this is the uncut pair, and so its own serial baseline.
Program gather_then_gemm(const Case& item, const Sizing& sizing) {
  // On one rank, a send to itself stands for the gather.
  if (item.has_collective() && item.collective != CollectiveKind::all_gather && sizing.ranks > 1)
    throw Unsupported("release gather-gemm needs --collective all-gather");
  if (item.total % item.size != 0)
    throw Unsupported("release gather-gemm needs a size that divides the total");
  Program program;
  const std::size_t pieces = sizing.messages.size();
  if (pieces == 0) program.add_call(program.define_call(rows_of(item.compute, 0, 1)));
  // Each gather is enqueued before the previous piece, so that the link never waits for the host.
  std::optional<std::size_t> gathered;
  for (std::size_t piece = 0; piece <= pieces; ++piece) {
    const std::optional<std::size_t> awaited = gathered;
    if (piece < pieces)
      gathered = program.add_collective(transfer_of(item, sizing.messages[piece]));
    if (awaited)
      program.add_call(program.define_call(rows_of(item.compute, piece - 1, pieces)), awaited);
  }
  return program;
}

const Registered<Scheme> kGatherGemm(
    {.name = "gather-gemm",
     .place = 4,
     .help = "gather-gemm, where each all-gather feeds its share of one GEMM's rows",
     .overlapped = gather_then_gemm,
     .serial = gather_then_gemm,
     .calls = 1,
     .not_modelled = "fused kernels; a start on the rank's own shard; and cache misses between "
                     "pieces, which share their tensors here"});

}  // namespace
}  // namespace overlap
