#pragma once

#include <vector>

namespace overlap {

using Cores = std::vector<int>;

/// Divides cores among the ranks of one host, given the cores each may use. Ranks with the same
/// choice split it evenly; where they outnumber its cores, each takes one in turn.
std::vector<Cores> share_cores(const std::vector<Cores>& choices);

}  // namespace overlap
