#include "bench/front/commands.hpp"

namespace overlap {

CommandSpec buckets_spec() { return {Command::buckets, "List the buckets a framework would form"}; }
int buckets_command(const Invocation& /*invocation*/) { throw RunError("not built"); }

}  // namespace overlap
