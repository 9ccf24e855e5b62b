#pragma once

#include "harness/contest/contest.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// The slowdown of compute or, where there is none, of the collective.
Figure slowdown_figure(const Summary& summary);
/// What that is the slowdown of.
std::string victim_of(const Summary* summary);

/// The factor that says most about these cases: the load, or else a setting, or else the size.
/// They must differ in something.
Factor leading_factor(const Factors& factors);

/// Each kernel's slowdown by that factor, with the picks marked. Adds nothing for a single case.
void add_matrix(Report& report, const std::vector<Summary>& summaries);

}  // namespace overlap
