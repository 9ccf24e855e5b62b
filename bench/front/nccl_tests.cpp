#include "bench/front/commands.hpp"

namespace overlap {

int report_logs(const Invocation& /*invocation*/) { throw RunError("not built"); }
int compare_with_log(const Invocation& /*invocation*/) { throw RunError("not built"); }

}  // namespace overlap
