#include "harness/ranks/watchdog.hpp"

#include <fmt/format.h>

namespace overlap {

Watchdog::Watchdog(double timeout_s, Alarm alarm)
    : timeout_(timeout_s), thread_([this, alarm = std::move(alarm)] { watch(alarm); }) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

// The thread is not woken: it finds the later deadline when the earlier one passes.
void Watchdog::begin(std::string phase) {
  const std::scoped_lock lock(mutex_);
  phase_ = std::move(phase);
  began_ = Clock::now();
}

void Watchdog::set_timeout(double timeout_s) {
  const std::scoped_lock lock(mutex_);
  timeout_ = std::chrono::duration<double>(timeout_s);
  began_ = Clock::now();
  changed_.notify_one();
}

void Watchdog::waiting_for(std::string what) {
  const std::scoped_lock lock(mutex_);
  waiting_for_ = std::move(what);
}

std::string Watchdog::phase() const {
  const std::scoped_lock lock(mutex_);
  return phase_;
}

void Watchdog::set_witness(Witness witness) {
  const std::scoped_lock lock(mutex_);
  witness_ = std::move(witness);
}

std::vector<std::string> Watchdog::warnings() const {
  const std::scoped_lock lock(mutex_);
  return witness_();
}

void Watchdog::set_adviser(Adviser adviser) {
  const std::scoped_lock lock(mutex_);
  adviser_ = std::move(adviser);
}

void Watchdog::set_last_words(LastWords last_words) {
  const std::scoped_lock lock(mutex_);
  last_words_ = std::move(last_words);
}

void Watchdog::watch(const Alarm& alarm) {
  std::unique_lock lock(mutex_);
  while (!stopping_ && Clock::now() < began_ + timeout_)
    changed_.wait_until(lock, began_ + timeout_);
  if (stopping_) return;
  std::string where;
  if (!waiting_for_.empty()) {
    where = ", waiting for " + waiting_for_;
  } else if (const char* const call = LibraryCall::current()) {
    where = fmt::format(", inside {}", call);
  }
  const std::string what =
      fmt::format("timed out after {} s while {}{}", timeout_.count(), phase_, where);
  std::string advice = adviser_ ? adviser_() : "";
  advice += advice.empty() ? "" : ". ";
  advice += "If the step is only slow, raise --timeout";
  if (last_words_) last_words_(what, advice);
  std::string report = what + ". " + advice;
  for (const std::string& warning : witness_()) report += "\n  " + warning;
  alarm(report);  // with the lock held, so that a rank that was only slow goes no further
}

}  // namespace overlap
