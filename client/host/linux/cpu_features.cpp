#if defined(__x86_64__) || defined(__i386__)

#include <cpu_features/cpuinfo_x86.h>

#include "client/host/cpu.hpp"

namespace tfget::inline host {

// Not asked: SSE to SSE4.2, which it takes from /proc/cpuinfo on a CPU without AVX, and so misreads
// under an emulator; F16C, VAES and VPCLMULQDQ, which it reports even if the system does not save
// their registers; AMD's own sets, which it reads by the maker's name; and what release 0.7 lacks.
std::map<std::string, bool> isa_by_library() {
  using namespace cpu_features;
  const X86Features features = GetX86Info().features;
  std::map<std::string, bool> answers;
  for (const X86FeaturesEnum set : {X86_MMX,          X86_CX16,
                                    X86_POPCNT,       X86_MOVBE,
                                    X86_AES,          X86_PCLMULQDQ,
                                    X86_SHA,          X86_RDRND,
                                    X86_RDSEED,       X86_BMI1,
                                    X86_BMI2,         X86_ADX,
                                    X86_CLFLUSHOPT,   X86_CLWB,
                                    X86_AVX,          X86_AVX2,
                                    X86_FMA3,         X86_AVX512F,
                                    X86_AVX512CD,     X86_AVX512ER,
                                    X86_AVX512PF,     X86_AVX512BW,
                                    X86_AVX512DQ,     X86_AVX512VL,
                                    X86_AVX512IFMA,   X86_AVX512VBMI,
                                    X86_AVX512VBMI2,  X86_AVX512VNNI,
                                    X86_AVX512BITALG, X86_AVX512VPOPCNTDQ,
                                    X86_AVX512_BF16,  X86_AVX512_VP2INTERSECT,
                                    X86_AMX_BF16,     X86_AMX_TILE,
                                    X86_AMX_INT8}) {
    answers[normal_isa(GetX86FeaturesEnumName(set))] = GetX86FeaturesEnumValue(&features, set) != 0;
  }
  return answers;
}

}  // namespace tfget::inline host

#endif
