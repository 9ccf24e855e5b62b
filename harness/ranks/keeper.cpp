#include "harness/ranks/keeper.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <cctype>
#include <chrono>
#include <csignal>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "harness/base/errors.hpp"
#include "harness/base/files.hpp"

namespace overlap {
namespace {

/// Nothing if the process has just gone. The line is "ID (NAME) STATE PARENT ...", see proc(5).
std::optional<Process> parse_stat(const std::string& line) {
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  Process process{.id = std::stoi(line), .name = line.substr(open + 1, close - open - 1)};
  std::istringstream fields(line.substr(close + 1));
  fields >> process.state >> process.parent;
  std::string skipped;
  for (int field = 5; field < 14; ++field) fields >> skipped;
  std::uint64_t user = 0;
  std::uint64_t system = 0;
  if (!(fields >> user >> system)) return std::nullopt;
  process.cpu_ticks = user + system;
  return process;
}

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// A rank that still runs knows which step was under way, so it gets to speak first.
constexpr Seconds kRanksSpeakFirst{2};
// mpirun removes its session files and shared memory only if it ends the ranks itself.
constexpr Seconds kTimeToTidyUp{5};
constexpr Seconds kTimeToDie{25};

/// Holds back the signals that end a run, and SIGCHLD, so that they can be waited for.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int number : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&held_, number);
    std::signal(SIGCHLD, SIG_DFL);  // were it ignored, no exit code would be kept
    pthread_sigmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { release(); }

  void release() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  /// The next signal, or 0 if none came in time.
  int next(Seconds wait) const {
    const auto nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(wait).count();
    const timespec limit{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
    return std::max(0, sigtimedwait(&held_, nullptr, &limit));
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

bool interrupts(int signal) { return signal == SIGINT || signal == SIGTERM; }

class Keeper {
 public:
  Keeper(const Arguments& command, const Supervision& supervision, const HeldSignals& signals)
      : supervision_(supervision), timeout_(supervision.timeout_s), signals_(signals) {
    // Ctrl-C must reach mpirun once: a second signal makes it quit without ending the ranks.
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    child_ = fork_child([&] {
      signals.release();
      // mpirun would otherwise swallow the input of a shell loop that calls us.
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
      return execute(command);
    });
    std::signal(SIGPIPE, SIG_IGN);  // nobody may be left to read a notice
  }

  int run() {
    const int exit_code = watch();
    end_all();
    return exit_code;
  }

 private:
  struct Sighting {
    Clock::time_point first;
    std::uint64_t cpu_ticks;
  };

  int watch() {
    // Seldom, since reading /proc takes a core from the ranks for a millisecond or so.
    const Seconds interval = std::max(timeout_ / 4, Seconds(0.5));
    while (true) {
      reap();
      if (child_exit_code_) return *child_exit_code_;
      const int signal = signals_.next(interval);
      if (interrupts(signal)) return kSignalledExit + signal;
      if (signal == 0 && report_frozen()) return kExitRunFailed;
    }
  }

  /// False once no process is left.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended == child_) child_exit_code_ = exit_code_of(status);
    }
    return ended == 0;
  }

  bool report_frozen() {
    std::map<pid_t, Sighting> still;
    bool found = false;
    for (const Process& process : descendants()) {
      // A zombie that cannot be reaped has a thread that is stuck, in a driver for instance.
      const bool stuck = process.state == 'D' || (process.state == 'Z' && process.id == child_);
      if (!process.stopped() && !stuck) continue;
      const auto earlier = sightings_.find(process.id);
      const bool same =
          earlier != sightings_.end() && earlier->second.cpu_ticks == process.cpu_ticks;
      still[process.id] = same ? earlier->second : Sighting{Clock::now(), process.cpu_ticks};
      if (Clock::now() - still[process.id].first < timeout_ + kRanksSpeakFirst) continue;
      supervision_.notify(fmt::format(
          "process {} ({}) has been {} for longer than the timeout of {} s; ending the run",
          process.id, process.name, stuck ? "stuck in the kernel" : "stopped", timeout_.count()));
      found = true;
    }
    sightings_ = std::move(still);
    return found;
  }

  void end_all() {
    const Clock::time_point began = Clock::now();
    std::set<pid_t> asked;
    while (reap()) {
      const Seconds spent = Clock::now() - began;
      std::vector<Process> left = descendants();
      if (left.empty() && !child_exit_code_)
        left.push_back({.id = child_, .parent = getpid(), .state = 'T'});  // no usable /proc
      if (spent > kTimeToDie) return report_survivors(left);
      for (const Process& process : left) {
        if (process.parent == getpid() && asked.insert(process.id).second)
          kill(process.id, SIGTERM);
        if (process.stopped()) kill(process.id, SIGCONT);
        if (spent > kTimeToTidyUp) kill(process.id, SIGKILL);
      }
      signals_.next(Seconds(0.1));
    }
  }

  void report_survivors(const std::vector<Process>& left) const {
    for (const Process& process : left) {
      supervision_.notify(fmt::format(
          "process {} ({}) does not end on SIGKILL: a driver or file system holds it; see dmesg",
          process.id, process.name));
    }
  }

  const Supervision& supervision_;
  Seconds timeout_;
  const HeldSignals& signals_;
  pid_t child_ = 0;
  std::optional<int> child_exit_code_;
  std::map<pid_t, Sighting> sightings_;
};

}  // namespace

int exit_code_of(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : kSignalledExit + WTERMSIG(wait_status);
}

int signal_of(int exit_code) {
  return exit_code > kSignalledExit && exit_code < kSignalledExit + NSIG
             ? exit_code - kSignalledExit
             : 0;
}

pid_t fork_child(const std::function<int()>& body) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw RunError("cannot start a process: " + system_reason());
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    _exit(getppid() == parent ? body() : kExitRunFailed);
  } catch (...) {
    _exit(kExitRunFailed);  // the copy must never return into its parent's code
  }
}

int execute(const Arguments& program) {
  std::vector<char*> pointers;
  for (const std::string& argument : program)
    pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  return kCannotStart;
}

std::vector<Process> descendants() {
  namespace fs = std::filesystem;
  std::error_code error;
  // The /proc of another PID namespace would have us signal strangers.
  if (fs::read_symlink("/proc/self", error) != std::to_string(getpid())) return {};
  std::multimap<pid_t, Process> by_parent;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", error)) {
    if (std::isdigit(static_cast<unsigned char>(entry.path().filename().string()[0])) == 0)
      continue;
    if (const auto process = parse_stat(read_first_line(entry.path() / "stat")))
      by_parent.emplace(process->parent, *process);
  }
  std::vector<Process> found;
  const auto add_children = [&](pid_t parent) {
    while (const auto child = by_parent.extract(parent)) found.push_back(child.mapped());
  };
  add_children(getpid());
  for (std::size_t next = 0; next < found.size();) add_children(found[next++].id);
  return found;
}

int run_kept(const Arguments& command, const Supervision& supervision) {
  const HeldSignals signals;
  const pid_t keeper = fork_child([&] { return Keeper(command, supervision, signals).run(); });
  int interrupt = 0;
  int status = 0;
  while (true) {
    const pid_t changed = waitpid(keeper, &status, WNOHANG | WUNTRACED);
    if (changed != 0 && !WIFSTOPPED(status)) break;
    if (changed > 0) kill(keeper, SIGCONT);
    const int signal = signals.next(std::chrono::hours(1));
    if (!interrupts(signal) || interrupt != 0) continue;
    interrupt = signal;
    kill(keeper, SIGTERM);
  }
  // An impatient second Ctrl-C must not end us before we have said what was saved.
  while (const int late = signals.next(Seconds(0))) {
    if (interrupts(late) && interrupt == 0) interrupt = late;
  }
  return interrupt != 0 ? kSignalledExit + interrupt : exit_code_of(status);
}

int keep_rank(const Arguments& program, void (*notify)(std::string_view)) {
  constexpr double kNeverS = 1e9;  // a frozen rank is for the keeper of the whole run to name
  const int exit_code = run_kept(program, {kNeverS, notify});
  if (const int signal = signal_of(exit_code)) {
    prctl(PR_SET_DUMPABLE, 0);  // our core file would replace the rank's
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  return exit_code;
}

}  // namespace overlap
