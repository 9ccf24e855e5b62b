// Stages that each need the one before. Every stage is cut into pieces, and piece i waits for
// piece i of the stage before it.

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "harness/base/algorithms.hpp"
#include "harness/cases/case.hpp"
#include "harness/cases/chain_order.hpp"

namespace overlap {
namespace {

constexpr Bytes kGranule = 16;  // of each rank's share, as in nccl-tests

/// The parts differ by one at most, and add up to the whole: 10 in 4 is 2, 3, 2 and 3.
Bytes part_of(Bytes whole, Bytes piece, Bytes pieces) {
  return whole * (piece + 1) / pieces - whole * piece / pieces;
}

struct UnevenShares {
  Bytes busiest, lighter;
};

/// With an imbalance of 1.5, a mean of 600 on 4 ranks is 900 on the busiest and 500 on the others.
UnevenShares uneven_shares(Bytes mean, double imbalance, Bytes ranks) {
  if (imbalance == 1) return {mean, mean};
  const auto count = static_cast<double>(ranks);
  const auto lighter = static_cast<Bytes>(
      std::llround(static_cast<double>(mean) * (count - imbalance) / (count - 1)));
  return {ranks * mean - (ranks - 1) * lighter, lighter};
}

/// One piece of one stage.
struct Part {
  std::optional<ComputeSpec> kernel = {};
  std::optional<Transfer> transfer = {};
};

/// Every rank refuses what any would, so that all skip the case together.
class Cutter {
 public:
  Cutter(const Case& item, const Sizing& sizing, int pieces)
      : item_(item),
        ranks_(static_cast<Bytes>(sizing.ranks)),
        pieces_(static_cast<Bytes>(pieces)),
        is_busiest_(sizing.rank == kBusiestRank) {}

  /// The stages must come in their order.
  std::vector<Part> cut(const ChainStage& stage) {
    std::vector<Part> parts;
    for (Bytes piece = 0; piece < pieces_; ++piece) {
      parts.push_back(stage.sends() ? Part{.transfer = transfer_part(stage, piece)}
                                    : Part{.kernel = kernel_part(stage.kernel, piece)});
    }
    if (stage.collective == CollectiveKind::all_to_all) is_dispatched_ = !is_dispatched_;
    return parts;
  }

 private:
  ComputeSpec own_kernel_part(const ComputeSpec& kernel, double imbalance) const {
    if (imbalance != 1)
      throw Unsupported(kernel.text + " cannot be given more rows on the busiest rank");
    if (kernel.type->source == KernelSource::python)
      return parse_compute(fmt::format("{}:pieces={}", kernel.text, pieces_));
    if (pieces_ > 1) throw Unsupported(kernel.text + " cannot be cut, as it is a plug-in");
    return kernel;
  }

  ComputeSpec kernel_part(const ComputeSpec& kernel, Bytes piece) const {
    const double imbalance = is_dispatched_ ? item_.imbalance : 1;
    if (kernel.rows == 0) return own_kernel_part(kernel, imbalance);
    const auto [busiest, lighter] = uneven_shares(kernel.rows, imbalance, ranks_);
    if (lighter < pieces_) {
      throw Unsupported(fmt::format("{} has {} on some ranks, which cannot be cut into {}",
                                    kernel.text, counted(lighter, "row"),
                                    counted(pieces_, "piece")));
    }
    try {
      const ComputeSpec large = with_rows(kernel, part_of(busiest, piece, pieces_));
      const ComputeSpec small = with_rows(kernel, part_of(lighter, piece, pieces_));
      return is_busiest_ ? large : small;
    } catch (const InputError& error) {
      throw Unsupported(fmt::format("a piece of {} cannot run: {}", kernel.text, error.what()));
    }
  }

  Transfer transfer_part(const ChainStage& stage, Bytes piece) {
    Case sent = item_;
    sent.collective = ranks_ == 1 ? CollectiveKind::send_recv : stage.collective;
    const Bytes shares = traits_of(sent.collective).has_shares ? ranks_ : 1;
    const auto [busiest, lighter] =
        uneven_shares(part_of(stage.bytes / shares / kGranule, piece, pieces_),
                      stage.collective == CollectiveKind::all_to_all ? item_.imbalance : 1, ranks_);
    if (lighter == 0) {
      throw Unsupported(fmt::format("{} of {} in {} leaves a rank less than 16 bytes",
                                    name_of(stage.collective), format_bytes(stage.bytes),
                                    counted(pieces_, "piece")));
    }
    const Bytes rest = shares == 1 && piece + 1 == pieces_ ? stage.bytes % kGranule : 0;
    Bytes& end = buffer_ends_[sent.collective];
    Transfer transfer = transfer_of(sent, {end, shares * busiest * kGranule + rest});
    end += round_up(transfer.bytes(), kGranule);
    if (lighter != busiest)
      transfer.uneven = {lighter * kGranule / element_bytes(sent.dtype), is_dispatched_};
    return transfer;
  }

  const Case& item_;
  Bytes ranks_, pieces_;
  bool is_busiest_;
  bool is_dispatched_ = false;  // between an all-to-all and the next, which sends it all back
  std::map<CollectiveKind, Bytes> buffer_ends_;
};

/// The order in which the pieces would start if all took as long, with collectives first. Streams
/// can share a hardware queue, where a piece that waits holds up all behind it.
std::vector<ChainPiece> order_of_launch(const Chain& chain, std::size_t pieces) {
  std::vector<ChainPiece> order = pieces_in_order(chain, pieces);
  std::vector<std::vector<int>> ends(chain.size(), std::vector<int>(pieces));
  std::map<bool, int> stream_ends;
  for (const auto [stage, piece] : order) {
    int& end = stream_ends[chain[stage].sends()];
    end = ends[stage][piece] = 1 + std::max(end, stage == 0 ? 0 : ends[stage - 1][piece]);
  }
  sort_by(order, [&](ChainPiece each) {
    return std::pair(ends[each.stage][each.piece], !chain[each.stage].sends());
  });
  return order;
}

Program chain_in(int pieces, const Case& item, const Sizing& sizing, bool sends) {
  if (item.imbalance > 1 && item.imbalance >= sizing.ranks &&
      has_collective(item.chain, CollectiveKind::all_to_all)) {
    throw Unsupported(fmt::format("imbalance {} must be less than the number of ranks, {}",
                                  item.imbalance, sizing.ranks));
  }
  Cutter cutter(item, sizing, pieces);
  std::vector<std::vector<Part>> parts;
  for (const ChainStage& stage : item.chain) parts.push_back(cutter.cut(stage));
  const auto count = static_cast<std::size_t>(pieces);
  Program program{.is_chain = true};
  std::vector<std::optional<std::size_t>> latest(count);  // each piece's last operation
  for (const auto [stage, piece] : order_of_launch(item.chain, count)) {
    const auto& [kernel, transfer] = parts[stage][piece];
    const bool crosses =
        sends && stage > 0 && item.chain[stage - 1].sends() != item.chain[stage].sends();
    const std::optional<std::size_t> input = crosses ? latest[piece] : std::nullopt;
    if (kernel) latest[piece] = program.add_call(program.define_call(*kernel), input);
    if (transfer && sends) latest[piece] = program.add_collective(*transfer, input);
  }
  return program;
}

Program chain_in_pieces(const Case& item, const Sizing& sizing) {
  return chain_in(item.pieces, item, sizing,
                  item.has_collective() || item.load_replaces_collective());
}

Program uncut_chain(const Case& item, const Sizing& sizing) {
  return chain_in(1, item, sizing, item.has_collective());
}

const Registered<Scheme> kChainScheme(
    {.name = kChain.name,
     .place = 4,
     .overlapped = chain_in_pieces,
     .serial = uncut_chain,
     .not_modelled =
         "new data in each piece (here the pieces reuse one tensor, which may stay in the cache)"});

}  // namespace
}  // namespace overlap
