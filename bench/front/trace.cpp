#include "bench/front/commands.hpp"

namespace overlap {

CommandSpec trace_spec() { return {Command::trace, "Read a real job's profile"}; }
int trace_command(const Invocation& /*invocation*/) { throw RunError("not built"); }

}  // namespace overlap
