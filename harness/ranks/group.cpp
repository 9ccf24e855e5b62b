#include "harness/ranks/group.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "harness/base/text.hpp"
#include "harness/ranks/launcher.hpp"
#include "harness/ranks/mpi_check.hpp"

namespace overlap {

Group::Group(Watchdog& watchdog) : watchdog_(watchdog) {
  const auto launched = launcher_placement();
  if (!launched || launched->size == 1) return;

  int threading = 0;
  OVERLAP_MPI(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  OVERLAP_MPI(MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  OVERLAP_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &rank_);
  OVERLAP_MPI(MPI_Comm_size, MPI_COMM_WORLD, &size_);
  if (threading < MPI_THREAD_SERIALIZED) throw RunError("this MPI was built without threads");
  if (size_ != launched->size) {
    throw RunError(fmt::format(
        "the launcher started {} ranks but MPI sees {}. Use the mpirun of {}, or srun --mpi=pmix",
        launched->size, size_, library_version()));
  }

  MPI_Comm local = MPI_COMM_NULL;
  int local_size = 0;
  OVERLAP_MPI(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL,
              &local);
  OVERLAP_MPI(MPI_Comm_size, local, &local_size);
  local_ranks_.resize(static_cast<std::size_t>(local_size));
  OVERLAP_MPI(MPI_Allgather, &rank_, 1, MPI_INT, local_ranks_.data(), 1, MPI_INT, local);
  OVERLAP_MPI(MPI_Comm_free, &local);
}

int Group::local_rank() const {
  return static_cast<int>(std::ranges::find(local_ranks_, rank_) - local_ranks_.begin());
}

void Group::meet() const {
  if (size_ == 1) return;
  const auto ranks = static_cast<std::size_t>(size_);
  std::vector<MPI_Request> heard(ranks, MPI_REQUEST_NULL);
  std::vector<MPI_Request> told(ranks, MPI_REQUEST_NULL);
  for (std::size_t i = 0; i < ranks; ++i) {
    const int peer = static_cast<int>(i);
    if (peer == rank_) continue;
    OVERLAP_MPI(MPI_Irecv, nullptr, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &heard[i]);
    OVERLAP_MPI(MPI_Isend, nullptr, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &told[i]);
  }
  while (true) {
    std::vector<int> missing;
    for (std::size_t i = 0; i < ranks; ++i) {
      int arrived = 0;
      OVERLAP_MPI(MPI_Test, &heard[i], &arrived, MPI_STATUS_IGNORE);
      if (arrived == 0) missing.push_back(static_cast<int>(i));
    }
    if (missing.empty()) break;
    watchdog_.waiting_for((missing.size() == 1 ? "rank " : "ranks ") + format_ranges(missing));
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  watchdog_.waiting_for("");
  OVERLAP_MPI(MPI_Waitall, size_, told.data(), MPI_STATUSES_IGNORE);
}

void Group::start_together() const {
  if (size_ > 1) OVERLAP_MPI(MPI_Barrier, MPI_COMM_WORLD);
}

std::vector<std::string> Group::all_gather(const std::string& mine) const {
  if (size_ == 1) return {mine};
  meet();
  const int length = static_cast<int>(mine.size());
  std::vector<int> lengths(static_cast<std::size_t>(size_));
  OVERLAP_MPI(MPI_Allgather, &length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> offsets(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  std::string joined(static_cast<std::size_t>(offsets.back() + lengths.back()), '\0');
  OVERLAP_MPI(MPI_Allgatherv, mine.data(), length, MPI_CHAR, joined.data(), lengths.data(),
              offsets.data(), MPI_CHAR, MPI_COMM_WORLD);
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    texts.push_back(
        joined.substr(static_cast<std::size_t>(offsets[i]), static_cast<std::size_t>(lengths[i])));
  }
  return texts;
}

std::string Group::broadcast(const std::string& leaders) const {
  return all_gather(is_leader() ? leaders : "").front();
}

bool Group::any(bool mine) const { return !first_complaint(mine ? "yes" : "").empty(); }

std::string Group::first_complaint(const std::string& mine) const {
  for (const std::string& text : all_gather(mine)) {
    if (!text.empty()) return text;
  }
  return "";
}

void Group::finish() const {
  meet();
  if (size_ > 1) check_mpi(MPI_Finalize(), "MPI_Finalize");
}

void Group::abort(int exit_code) const {
  if (size_ > 1) MPI_Abort(MPI_COMM_WORLD, exit_code);
  std::_Exit(exit_code);
}

std::string Group::library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  OVERLAP_MPI(MPI_Get_library_version, text.data(), &length);
  std::string name = split(split(text.data(), '\n')[0], ',')[0];
  std::ranges::replace(name, '\t', ' ');
  return name;
}

}  // namespace overlap
