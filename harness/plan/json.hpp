#pragma once

#include "harness/base/json.hpp"
#include "harness/cases/machine.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

void to_json(Json& json, const Case& value);
void from_json(const Json& json, Case& value);
void to_json(Json& json, const Layer& value);
void from_json(const Json& json, Layer& value);
void to_json(Json& json, const Method& value);
void from_json(const Json& json, Method& value);
void to_json(Json& json, const RankInfo& value);
void from_json(const Json& json, RankInfo& value);

}  // namespace overlap
