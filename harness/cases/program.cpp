#include "harness/cases/program.hpp"

#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

namespace overlap {
namespace {

/// `replace` gets each operation, adds to the new program what takes its place, and returns the
/// number that later operations are to wait for.
template <typename Replace>
Program rewritten(Program program, Replace replace) {
  std::vector<std::size_t> numbers;
  for (Operation operation : std::exchange(program.operations, {})) {
    if (operation.after) operation.after = numbers[*operation.after];
    numbers.push_back(replace(operation, program));
  }
  return program;
}

Operation only_waiting(const Operation& operation) {
  return {OperationKind::wait, operation.stream, kNoSubject, operation.after, operation.delay_us};
}

Operation operation_of(const Burst& burst, std::optional<std::size_t> after = {}) {
  return {.kind = OperationKind::burst,
          .stream = burst.stream,
          .after = after,
          .elements = burst.bytes,
          .length_us = burst.length_us};
}

}  // namespace

std::size_t Program::define_call(const ComputeSpec& kernel) {
  const auto number =
      static_cast<std::size_t>(std::ranges::find(kernels, kernel) - kernels.begin());
  if (number == kernels.size()) kernels.push_back(kernel);
  calls.push_back({number});
  return calls.size() - 1;
}

bool Program::holds_compute_up() const {
  return std::ranges::any_of(operations, [](const Operation& each) {
    return each.stream == Stream::compute && (each.after || each.is_copy_or_sum());
  });
}

Program compute_alone(const Program& program) {
  Program alone{.kernels = program.kernels, .calls = program.calls};
  Operation update{OperationKind::update, Stream::compute};
  std::ptrdiff_t backward_end = 0;
  for (Operation each : program.operations) {
    if (each.kind == OperationKind::update) update.elements += each.elements;
    if (!each.is_call()) continue;
    each.after.reset();
    alone.add(each);
    if (each.phase == Phase::backward) backward_end = std::ssize(alone.operations);
  }
  if (update.elements > 0) alone.operations.insert(alone.operations.begin() + backward_end, update);
  return alone;
}

Program comm_alone(const Program& program) {
  Program alone{.transfers = program.transfers, .has_priority = program.has_priority};
  for (Operation each : program.operations) {
    each.after.reset();
    if (!carries_collectives(each.stream) || each.subject == kNoSubject) continue;
    each.stream = Stream::comm;
    alone.add(each);
  }
  return alone;
}

Program after_a_pause(const Program& program, Stream stream, double length_us, bool holds_all) {
  if (length_us == 0) return program;
  std::set<Stream> started = {stream};
  return rewritten(program, [&](Operation each, Program& into) {
    if (into.operations.empty())
      into.add({.kind = OperationKind::pause, .stream = stream, .length_us = length_us});
    if (started.insert(each.stream).second && holds_all && !each.after) each.after = 0;
    return into.add(each);
  });
}

Program with_bursts_for_collectives(const Program& program, int streams, const Burst& mean) {
  double mean_bytes = 0;
  for (const Transfer& each : program.transfers) mean_bytes += static_cast<double>(each.bytes());
  mean_bytes /= static_cast<double>(program.transfers.size());
  std::optional<std::size_t> release;  // the latest that the collectives' stream has waited for
  return rewritten(program, [&](const Operation& each, Program& into) {
    if (each.stream == Stream::compute) return into.add(each);
    const bool newly_released = each.stream == Stream::comm && each.after;
    if (newly_released) release = each.after;
    if (each.kind == OperationKind::pause) return release.emplace(into.add(each));
    // The casts, copies and updates go too, so that nothing but the load runs beside compute.
    if (!each.is_collective() || streams == 0) return into.add(only_waiting(each));

    const double share = static_cast<double>(into.transfers[each.subject].bytes()) / mean_bytes;
    const auto bytes = static_cast<Bytes>(std::ceil(share * static_cast<double>(mean.bytes)));
    Operation burst = operation_of({Stream::comm, bytes, share * mean.length_us}, each.after);
    burst.delay_us = each.delay_us;
    const std::size_t number = into.add(burst);
    if (streams > 1) into.add(operation_of({Stream::second_side, bytes, burst.length_us}, release));
    return number;
  });
}

/// The train is kept enqueued one burst ahead of its share of the work. Spare bursts come last:
/// among the others they would pile up in the load's queue, and a full queue stops the work too.
Program beside_bursts(const Program& program, const BurstTrain& train) {
  const auto work = std::ranges::count_if(program.operations, std::not_fn(&Operation::is_idle));
  std::ptrdiff_t done = 0;
  std::ptrdiff_t bursts = 0;
  const auto top_up = [&](Program& into) {
    for (; bursts < train.bursts; ++bursts) {
      if (done < work && bursts * work > done * (train.bursts - train.spare) + work) break;
      into.add(operation_of({Stream::side, train.bytes}));
      if (train.streams > 1) into.add(operation_of({Stream::second_side, train.bytes}));
    }
  };
  Program loaded = rewritten(program, [&](const Operation& each, Program& into) {
    if (each.is_idle()) return into.add(each);
    top_up(into);
    ++done;
    return into.add(each);
  });
  top_up(loaded);
  loaded.is_loaded = true;
  return loaded;
}

Program without_repeated_sums(const Program& program) {
  // The last of each stays, since a framework's copies refill the buffer before every one.
  std::map<std::pair<DataType, Bytes>, int> to_come;
  const auto count_of = [&](const Operation& each) -> int* {
    if (!each.is_collective()) return nullptr;
    const Transfer& transfer = program.transfers[each.subject];
    const bool sums_in_place =
        transfer.in_place && traits_of(transfer.collective).receives == Receives::sum;
    return sums_in_place ? &to_come[{transfer.sent, transfer.offset}] : nullptr;
  };
  for (const Operation& each : program.operations) {
    if (int* const count = count_of(each)) ++*count;
  }
  return rewritten(program, [&](const Operation& each, Program& into) {
    int* const count = count_of(each);
    return into.add(count != nullptr && --*count > 0 ? only_waiting(each) : each);
  });
}

}  // namespace overlap
