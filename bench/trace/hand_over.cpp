#include "bench/trace/hand_over.hpp"

#include <fmt/format.h>
#include "bench/trace/collective_times.hpp"

namespace overlap {

std::string reproducing_command(const KernelSlowdown& row) {
  if (!row.replica) return "";
  const TracedMessage& message = row.beside.message;
  std::string command = "overlap-bench explain --compute " + row.replica->kernel.text;
  if (runnable_kind(message)) command += " --collective " + message.kind;
  // Messages of other types travel as fp32, in whole elements.
  const Bytes element = element_bytes(message.dtype.value_or(DataType::fp32));
  if (message.bytes && *message.bytes >= element)
    command += " --size " + format_bytes(*message.bytes / element * element);
  if (message.dtype && message.dtype != DataType::fp32)
    command += " --dtype " + name_of(*message.dtype);
  return command;
}

std::string reproduction_text(const KernelSlowdown& row) {
  const TracedMessage& message = row.beside.message;
  std::string text = "It ran mostly beside the " + message_text(message);
  if (row.beside.blocks > 0)
    text += ", of " + counted(static_cast<std::size_t>(row.beside.blocks), "block");
  if (!row.replica) return text + ". No built-in kernel is like it.";
  std::vector<std::string> differences;
  if (!row.replica->difference.empty()) differences.push_back(row.replica->difference);
  if (!runnable_kind(message))
    differences.emplace_back("an all-reduce stands in for that collective");
  if (!message.bytes)
    differences.emplace_back("the profile lacks the message's size, so add your --size");
  if (!row.beside.is_nccl) differences.emplace_back("NCCL stands in for the job's library");
  return text + (differences.empty() ? ":" : ". Not exact: " + join(differences, "; ") + ".");
}

}  // namespace overlap
