#pragma once

#include <string>

#include "harness/cases/machine.hpp"
#include "harness/plan/plan.hpp"

// The text in which values pass between the front program and the workers, and between ranks.
namespace overlap {

std::string to_wire(const Plan& plan);
Plan plan_from_wire(const std::string& text);

std::string to_wire(const RankInfo& rank);
RankInfo rank_from_wire(const std::string& text);

}  // namespace overlap
