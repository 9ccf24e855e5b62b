#include "harness/backend/host/host_streams.hpp"

#include <utility>

#include "harness/base/clocks.hpp"
#include "harness/base/units.hpp"

namespace overlap {

HostStream::~HostStream() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

void HostStream::enqueue(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  has_work_.notify_one();
}

std::exception_ptr HostStream::drain() {
  std::unique_lock lock(mutex_);
  is_idle_.wait(lock, [&] { return tasks_.empty(); });
  return std::exchange(failure_, nullptr);
}

void HostStream::run(std::function<void()> task) {
  enqueue(std::move(task));
  if (const std::exception_ptr failure = drain()) std::rethrow_exception(failure);
}

double HostStream::cpu_us() {
  clockid_t clock{};
  return pthread_getcpuclockid(thread_.native_handle(), &clock) == 0 ? cpu_time_us(clock) : kNone;
}

void HostStream::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    const std::function<void()>& task = tasks_.front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = std::move(failure);
    tasks_.pop_front();
    if (tasks_.empty()) is_idle_.notify_all();
  }
}

void HostStreams::HostEvent::reach() {
  {
    const std::scoped_lock lock(mutex);
    time = std::chrono::steady_clock::now();
  }
  changed.notify_all();
}

void HostStreams::HostEvent::await() {
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return time.has_value(); });
}

void HostStreams::begin(const std::string& /*label*/, std::size_t events, bool gated) {
  events_ = std::deque<HostEvent>(events);
  if (!gated) open_gate();
}

void HostStreams::open_gate() {
  if (!events_.empty()) events_[kOrigin].reach();
}

void HostStreams::record_time(Stream stream, EventId event) {
  this->stream(stream).enqueue([&event = events_[event]] { event.reach(); });
}

void HostStreams::wait(Stream stream, EventId event) {
  this->stream(stream).enqueue([&event = events_[event]] { event.await(); });
}

void HostStreams::pause(Stream stream, double microseconds) {
  this->stream(stream).enqueue([=] {
    std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(microseconds));
  });
}

std::optional<std::vector<double>> HostStreams::finish() {
  std::exception_ptr first_failure;
  for (HostStream& stream : streams_) {
    const std::exception_ptr failure = stream.drain();
    if (!first_failure) first_failure = failure;
  }
  if (first_failure) std::rethrow_exception(first_failure);
  const auto origin = events_[kOrigin].time;
  std::vector<double> times;
  for (const HostEvent& event : events_) {
    using Microseconds = std::chrono::duration<double, std::micro>;
    times.push_back(event.time && origin ? Microseconds(*event.time - *origin).count() : kNone);
  }
  return times;
}

}  // namespace overlap
