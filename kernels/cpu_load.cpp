#include "kernels/cpu_load.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <thread>

namespace overlap {
namespace {

double thread_cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

class CpuLoad final : public Load {
 public:
  explicit CpuLoad(int threads) {
    while (std::ssize(threads_) < threads) {
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    }
  }

  int lanes() const override { return 0; }

  void start() override {
    {
      const std::scoped_lock lock(mutex_);
      cpu_seconds_ = 0;
      started_ = std::chrono::steady_clock::now();
      spinning_ = true;
    }
    changed_.notify_all();
  }

  double finish(const Timeline& /*timeline*/) override {
    std::unique_lock lock(mutex_);
    spinning_ = false;
    const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - started_;
    changed_.wait(lock, [&] { return busy_threads_ == 0; });
    return cpu_seconds_ / passed.count();
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return spinning_.load(); }) && !stop.stop_requested()) {
      ++busy_threads_;
      lock.unlock();
      const double before = thread_cpu_seconds();
      while (spinning_.load(std::memory_order_relaxed) && !stop.stop_requested()) {
      }
      const double spent = thread_cpu_seconds() - before;
      lock.lock();
      cpu_seconds_ += spent;
      --busy_threads_;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<bool> spinning_ = false;
  int busy_threads_ = 0;
  double cpu_seconds_ = 0;
  std::chrono::steady_clock::time_point started_;
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<Load> make_cpu_load(int threads) { return std::make_unique<CpuLoad>(threads); }

}  // namespace overlap
