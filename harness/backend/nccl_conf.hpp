#pragma once

#include <map>
#include <string>

namespace overlap {

/// The settings that NCCL will take from its files, where the environment lacks them:
/// $NCCL_CONF_FILE or else ~/.nccl.conf, and then /etc/nccl.conf. Only those that results record.
std::map<std::string, std::string> read_nccl_conf();

}  // namespace overlap
