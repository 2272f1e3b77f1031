#include <hwy/targets.h>

#include "core/error.h"
#include "kernels/backend.h"

namespace dusknet {
namespace {

// Highway calls AVX-512 "AVX3".
std::string target_name(std::int64_t target) { return target == HWY_AVX3 ? "AVX512" : hwy::TargetName(target); }

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) names.push_back(target_name(target));
  return names;
}

void use_instruction_set(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  if (name.empty()) return;
  std::string others;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (target_name(target) == name) return hwy::SetSupportedTargetsForTest(target);
    others += formatted(" {}", target_name(target));
  }
  fail(ErrorKind::argument, {}, "this machine has no instruction set '{}'; it has:{}", name, others);
}

}  // namespace dusknet
