#include "kernels/loads/thread_loads.hpp"

#include <pthread.h>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "harness/base/clocks.hpp"

namespace overlap {
namespace {

void move_to(std::jthread& thread, const std::vector<int>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(static_cast<std::size_t>(cpu), &set);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof set, &set) != 0) {
    throw Unsupported("the system refuses to run the load on CPUs " + format_ranges(cpus));
  }
}

class ThreadLoad final : public Load {
 public:
  ThreadLoad(int threads, const std::vector<int>& cpus, Busy busy, std::vector<std::string> notes)
      : busy_(std::move(busy)), notes_(std::move(notes)) {
    while (std::ssize(threads_) < threads) {
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
      if (!cpus.empty()) move_to(threads_.back(), cpus);
    }
  }

  int streams() const override { return 0; }
  std::vector<std::string> notes() const override { return notes_; }

  void start() override {
    {
      const std::scoped_lock lock(mutex_);
      done_ = 0;
      started_ = std::chrono::steady_clock::now();
      running_ = true;
    }
    changed_.notify_all();
  }

  double finish(const Timeline& /*timeline*/) override {
    std::unique_lock lock(mutex_);
    running_ = false;
    const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - started_;
    changed_.wait(lock, [&] { return busy_threads_ == 0; });
    return done_ / passed.count();
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return running_.load(); }) && !stop.stop_requested()) {
      ++busy_threads_;
      lock.unlock();
      const double done =
          busy_([&] { return running_.load(std::memory_order_relaxed) && !stop.stop_requested(); });
      lock.lock();
      done_ += done;
      --busy_threads_;
      changed_.notify_all();
    }
  }

  Busy busy_;
  std::vector<std::string> notes_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<bool> running_ = false;
  int busy_threads_ = 0;
  double done_ = 0;
  std::chrono::steady_clock::time_point started_;
  std::vector<std::jthread> threads_;
};

double spin(const std::function<bool()>& goes_on) {
  const double before_us = cpu_time_us();
  while (goes_on()) {
  }
  return (cpu_time_us() - before_us) / 1e6;
}

}  // namespace

std::unique_ptr<Load> make_thread_load(int threads, const std::vector<int>& cpus, Busy busy,
                                       std::vector<std::string> notes) {
  return std::make_unique<ThreadLoad>(threads, cpus, std::move(busy), std::move(notes));
}

std::unique_ptr<Load> make_cpu_load(const Backend& backend, const LoadSpec& spec) {
  if (!spec.other_cores) return make_thread_load(spec.count, {}, spin, {});
  const std::vector<int> cpus = backend.traits().spare_cpus;
  if (cpus.empty()) {
    throw Unsupported(
        "the ranks have every core between them; start under taskset -c to leave some for the "
        "load");
  }
  return make_thread_load(spec.count, cpus, spin, {"the load ran on CPUs " + format_ranges(cpus)});
}

}  // namespace overlap
