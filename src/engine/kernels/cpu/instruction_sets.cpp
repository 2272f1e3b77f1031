#include <hwy/targets.h>

#include <array>
#include <atomic>

#include "engine/core/error.h"
#include "engine/kernels/cpu/tuned.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace dusknet {
namespace {

// Highway calls AVX-512 "AVX3".
std::string target_name(std::int64_t target) {
  const std::string name = hwy::TargetName(target);
  return target == HWY_AVX3 ? "AVX512" : name.starts_with("NEON") ? "NEON" : name;
}

// Best first. The target that the whole program is compiled for needs no asking, and Highway 1.0.3 would deny NEON to a
// processor that lacks AES, and print a warning.
const std::vector<std::int64_t>& usable_targets() {
  static const std::vector<std::int64_t> targets = [] {
    std::vector<std::int64_t> found;
    std::int64_t bits = HWY_TARGETS;
    if (bits != HWY_STATIC_TARGET) bits &= hwy::SupportedTargets() | HWY_STATIC_TARGET;
    for (; bits != 0; bits &= bits - 1) found.push_back(bits & -bits);
    return found;
  }();
  return targets;
}

std::atomic<std::int64_t> chosen_target = 0;

}  // namespace

#if HWY_ARCH_X86
bool has_vnni(int lanes) {
  // Leaf 7 has AVX512_VNNI in bit 11 of subleaf 0's ECX, and AVX-VNNI in bit 4 of subleaf 1's EAX.
  static const std::array<bool, 2> found = [] {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    const bool wide = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ecx >> 11 & 1) != 0;
    return std::array{eax >= 1 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax >> 4 & 1) != 0, wide};
  }();
  return found[lanes == 16 ? 1 : 0];
}
#endif

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : usable_targets()) names.push_back(target_name(target));
  return names;
}

std::string instruction_set() {
  return target_name(chosen_target != 0 ? chosen_target.load() : usable_targets().front());
}

void use_instruction_set(const std::string& name) {
  std::string others;
  for (const std::int64_t target : usable_targets()) {
    others += formatted(" {}", target_name(target));
    if (!name.empty() && target_name(target) != name) continue;
    chosen_target = target;
    return hwy::DisableTargets(name.empty() ? 0 : target - 1);  // better targets have lower bits
  }
  fail(ErrorKind::argument, {}, "this machine has no instruction set '{}'; it has:{}", name, others);
}

}  // namespace dusknet
