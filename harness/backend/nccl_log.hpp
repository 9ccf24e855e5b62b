#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace overlap {

/// The transports that an NCCL_DEBUG=INFO log shows channels connected through, such as "P2P",
/// "SHM" or "NET/IB". Best effort: the log is not a stable interface.
std::vector<std::string> transports_in_log(std::string_view log);

/// The channels that the log's first communicator has for collectives, or 0.
int channels_in_log(std::string_view log);

}  // namespace overlap
