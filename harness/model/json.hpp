#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/model/machine.hpp"
#include "harness/model/plan.hpp"

namespace overlap {

using Json = nlohmann::ordered_json;

/// Indented. Bytes that are not UTF-8 (in a path, say) are replaced rather than refused.
std::string json_text(const Json& value);

void to_json(Json& json, const Case& value);
void from_json(const Json& json, Case& value);
void to_json(Json& json, const Layer& value);
void from_json(const Json& json, Layer& value);
void to_json(Json& json, const Method& value);
void from_json(const Json& json, Method& value);
void to_json(Json& json, const RankInfo& value);
void from_json(const Json& json, RankInfo& value);

}  // namespace overlap
