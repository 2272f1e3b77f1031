#include "engine/core/platform/resources.h"

#include "support/folder.h"

namespace dusknet {
namespace {

TEST_CASE("a quota on any ancestor group counts, in both versions") {
  const Folder two, one;
  two.write("proc/self/cgroup", "0::/a/b\n");
  two.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  two.write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  two.write("sys/fs/cgroup/memory.max", "4096\n");
  one.write("proc/self/cgroup", "4:cpu,cpuacct:/a\n3:memory:/\n");
  one.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  one.write("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "300000\n");
  one.write("sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n");
  one.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  for (const Folder* root : {&two, &one})
    CHECK((group_limits(*root / "").cpus == 3 && group_limits(*root / "").memory == 4096));
}

}  // namespace
}  // namespace dusknet
