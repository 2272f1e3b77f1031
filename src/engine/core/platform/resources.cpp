#include "engine/core/platform/resources.h"

#include <algorithm>
#include <fstream>
#include <thread>

#include "engine/core/portable.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

// Where there is no cap, a file is missing, or says "max" or -1.
void tighten(GroupLimits& limits, std::string_view controller, const std::string& folder) {
  size_t bytes = 0;
  long quota = 0, period = 0;
  if (controller.empty()) {
    std::ifstream(folder + "/memory.max") >> bytes;
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else if (controller == "memory") {
    std::ifstream(folder + "/memory.limit_in_bytes") >> bytes;
  } else if (controller == "cpu") {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (bytes > 0) limits.memory = std::min(limits.memory, bytes);
  if (quota > 0 && period > 0) limits.cpus = static_cast<int>(std::min<long>(limits.cpus, divide_up(quota, period)));
}

}  // namespace

GroupLimits group_limits(const std::string& root) {
  GroupLimits limits;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is number:controllers:path. Version 2 lists no controllers.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = split(line, ":");
    if (fields.size() < 3 || !fields[2].starts_with('/')) continue;
    for (const std::string_view controller : split(fields[1], ",")) {
      const std::string mount = root + "/sys/fs/cgroup/" + std::string(controller);
      for (std::string group = line.substr(line.find('/'));; group.resize(group.rfind('/'))) {
        tighten(limits, controller, mount + group);
        if (group.empty()) break;
      }
    }
  }
  return limits;
}

int machine_cpus() { return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, group_limits().cpus); }

}  // namespace dusknet
