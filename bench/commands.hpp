#pragma once

#include "bench/compare/comparison.hpp"
#include "bench/compare/criteria.hpp"
#include "harness/config/command_line.hpp"

// Each command returns the exit code.
namespace overlap {

CommandSpec buckets_spec();
CommandSpec predict_spec();
CommandSpec trace_spec();
CommandSpec compare_spec();
CommandSpec report_spec();
CommandSpec doctor_spec();

/// From the flags of `compare`.
Gate gate_of(const Invocation& invocation);
/// Returns the exit code.
int print_comparison(const Comparison& comparison, const Gate& gate, const RunFacts& facts,
                     const std::string& heading, Format format);

int buckets_command(const Invocation& invocation);
int predict_command(const Invocation& invocation);
int trace_command(const Invocation& invocation);
int compare_command(const Invocation& invocation);
int report_command(const Invocation& invocation);

/// `report` and `compare`, where a path is a file: an nccl-tests log.
int report_logs(const Invocation& invocation);
int compare_with_log(const Invocation& invocation);

/// These complete the plan, and start the workers. The first serves `explain` and `tune` too.
int run_command(const Invocation& invocation, Plan& plan);
int doctor_command(const Invocation& invocation, Plan& plan);

}  // namespace overlap
