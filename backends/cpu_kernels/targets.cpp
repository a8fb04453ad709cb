#include "targets.hpp"

#include <hwy/targets.h>
#include <strings.h>

#include <cstdlib>
#include <plinalg/backend/plugin_base.hpp>

namespace plinalg::simd {
namespace {

const char* name_of(std::int64_t target) {
  if (target == HWY_AVX3) return "AVX-512";
  return target == HWY_SCALAR || target == HWY_EMU128 ? "portable" : hwy::TargetName(target);
}

}  // namespace

// Highway's own choice is one for the whole process, and is left to the program.
Target choose_target() {
  const char* wanted = std::getenv("PLINALG_SIMD");
  std::string names;
  // The lowest bit is the widest target.
  for (std::int64_t left = HWY_SUPPORTED_TARGETS & HWY_TARGETS; left != 0; left &= left - 1) {
    const std::int64_t target = left & -left;
    if (wanted == nullptr || *wanted == '\0' || strcasecmp(wanted, name_of(target)) == 0) {
      hwy::ChosenTarget chosen;
      chosen.Update(target);
      return {chosen.GetIndex(), name_of(target)};
    }
    names += (names.empty() ? "" : ", ") + std::string(name_of(target));
  }
  throw backend::Fault(backend::Code::unavailable,
                       "PLINALG_SIMD names no instruction set of this CPU, which has " + names);
}

}  // namespace plinalg::simd
