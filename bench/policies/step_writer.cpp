#include "bench/policies/step_writer.hpp"

namespace overlap {

std::optional<std::size_t>& StepWriter::awaited(Stream by, std::size_t operation) {
  return awaited_[static_cast<std::size_t>(by)]
                 [static_cast<std::size_t>(step_.operations[operation].stream)];
}

std::size_t StepWriter::add(Transfer transfer) {
  step_.transfers.push_back(std::move(transfer));
  return step_.transfers.size() - 1;
}

std::size_t StepWriter::add(Operation operation) {
  if (operation.after) {
    std::optional<std::size_t>& known = awaited(operation.stream, *operation.after);
    if (known >= operation.after)
      operation.after.reset();
    else
      known = operation.after;
  }
  latest_[static_cast<std::size_t>(operation.stream)] = step_.operations.size();
  step_.operations.push_back(operation);
  return step_.operations.size() - 1;
}

std::size_t StepWriter::add_layer(Phase phase, std::size_t layer) {
  return add({.kind = OperationKind::call,
              .stream = Stream::compute,
              .subject = phase == Phase::forward ? layers_ + layer : layer,
              .phase = phase});
}

std::size_t StepWriter::add_copy(OperationKind kind, Stream stream, std::size_t transfer,
                                 Bytes elements, std::optional<std::size_t> after) {
  return add({.kind = kind,
              .stream = stream,
              .subject = transfer,
              .after = after,
              .elements = elements,
              .type = step_.transfers[transfer].sent});
}

void StepWriter::await(std::size_t operation) {
  if (awaited(Stream::compute, operation) < operation)
    add({.kind = OperationKind::wait, .stream = Stream::compute, .after = operation});
}

void StepWriter::await_all() {
  for (const Stream stream : {Stream::comm, Stream::side}) {
    if (const std::optional<std::size_t> last = latest(stream)) await(*last);
  }
}

std::size_t StepWriter::update_bucket(std::size_t transfer, Bytes elements) {
  const std::size_t arrival = step_.operations.size() - 1;
  if (job_.update != Update::per_bucket) return arrival;
  return add({.kind = OperationKind::update,
              .stream = Stream::side,
              .subject = transfer,
              .after = arrival,
              .elements = elements});
}

void StepWriter::update_at_end(Bytes elements) {
  if (job_.update != Update::at_end) return;
  await_all();
  add({.kind = OperationKind::update, .stream = Stream::compute, .elements = elements});
}

Program StepWriter::finish() && {
  await_all();
  return std::move(step_);
}

}  // namespace overlap
