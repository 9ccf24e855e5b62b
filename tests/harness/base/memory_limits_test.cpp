#include "harness/base/memory_limits.hpp"

#include <unistd.h>

#include <fstream>

#include "tests/support/support.hpp"

namespace overlap {
namespace {

namespace fs = std::filesystem;

class ControlGroups : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root_); }

  void put(const fs::path& file, const std::string& text) const {
    create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text;
  }

  fs::path root_ = fs::temp_directory_path() / ("overlap-groups-" + std::to_string(getpid()));
};

TEST_F(ControlGroups, AJobsLimitHoldsForItsTasksAndCachedFilesDoNotCount) {
  put("proc/self/cgroup", "0::/job_7/task_0\n");
  put("sys/fs/cgroup/job_7/task_0/memory.max", "max\n");
  EXPECT_EQ(control_group_room(root_), std::numeric_limits<Bytes>::max());
  put("sys/fs/cgroup/job_7/memory.max", "1000\n");
  put("sys/fs/cgroup/job_7/memory.stat", "anon 300\nfile 650\nanon_thp 0\n");
  EXPECT_EQ(control_group_room(root_), 700U);
}

TEST_F(ControlGroups, AContainerOfVersionOneSeesItsGroupAtTheTop) {
  put("proc/self/cgroup", "5:cpu,cpuacct:/docker/ab\n4:memory:/docker/ab\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  put("sys/fs/cgroup/memory/memory.stat", "rss 100\ntotal_rss 200\n");
  EXPECT_EQ(control_group_room(root_), 800U);
}

}  // namespace
}  // namespace overlap
