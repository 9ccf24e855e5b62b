#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/cases/case.hpp"
#include "harness/figures/timeline.hpp"

namespace overlap {

/// The settings that NCCL will take from its files, where the environment lacks them:
/// $NCCL_CONF_FILE or else ~/.nccl.conf, and then /etc/nccl.conf. Only those that results record.
std::map<std::string, std::string> read_nccl_conf();

/// The transports that an NCCL_DEBUG=INFO log shows channels connected through, such as "P2P",
/// "SHM" or "NET/IB". Best effort: the log is not a stable interface.
std::vector<std::string> transports_in_log(std::string_view log);

/// The most channels that a collective of the log's first communicator can use, or 0.
int channels_in_log(std::string_view log);

/// Fills in the algorithm, protocol, channels and path of the case's one collective in `tuning`, a
/// log of the subsystems TUNING and REG. What became of NVLS is in the log of the `start`.
void read_choice(const Case& item, std::string_view tuning, std::string_view start,
                 Observed& observed);

/// The first distinct ones, from "NCCL WARN" on.
std::vector<std::string> warnings_in_log(std::string_view log);

}  // namespace overlap
