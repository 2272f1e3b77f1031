// How much of the machine this process may use.
#pragma once

#include <cstddef>
#include <limits>
#include <string>

namespace dusknet {

// The tightest caps on the process's control groups and their ancestors, in versions 1 and 2.
struct GroupLimits {
  std::size_t memory = std::numeric_limits<std::size_t>::max();
  int cpus = std::numeric_limits<int>::max();
};
// `root` holds proc/ and sys/.
GroupLimits group_limits(const std::string& root = "");

// Bytes that the process can still take. Memory that others hold is not counted.
std::size_t available_memory();
// The machine's CPUs, within any quota; and those of them that this process is not kept off.
int machine_cpus();
int usable_cpus();

}  // namespace dusknet
