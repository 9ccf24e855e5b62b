#pragma once

#include "bench/report/fleet.hpp"
#include "bench/report/shown_folder.hpp"

namespace overlap {

/// The folders as ranked members, in the order given.
std::vector<Member> members_of(const std::vector<ShownFolder>& folders);

}  // namespace overlap
