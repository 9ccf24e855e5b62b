#include "bench/front/commands.hpp"

namespace overlap {

CommandSpec predict_spec() { return {Command::predict, "Predict step times for another box"}; }
int predict_command(const Invocation& /*invocation*/) { throw RunError("not built"); }

}  // namespace overlap
