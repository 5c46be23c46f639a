#include "client/host/cpu.hpp"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include <cstring>

#include "schema/base/os.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline host {
namespace {

enum Register : std::uint8_t { eax, ebx, ecx, edx };

constexpr std::uint64_t avx_state = 0x6;
constexpr std::uint64_t avx512_state = 0xe6;
constexpr std::uint64_t amx_state = 0x60000;

struct FeatureBits {
  CpuidLeaves::Leaf CpuidLeaves::* leaf;
  Register from;
  std::uint64_t os_state;
  std::string_view names;  ///< "name:bit" with spaces between.
};

constexpr auto features = std::to_array<FeatureBits>({
    {&CpuidLeaves::basic, edx, 0, "cmov:15 mmx:23 sse:25 sse2:26"},
    {&CpuidLeaves::basic, ecx, 0,
     "pni:0 pclmulqdq:1 ssse3:9 cx16:13 sse4_1:19 sse4_2:20 movbe:22 popcnt:23 aes:25 xsave:26 "
     "rdrand:30"},
    {&CpuidLeaves::basic, ecx, avx_state, "fma:12 avx:28 f16c:29"},
    {&CpuidLeaves::extended, ebx, 0,
     "fsgsbase:0 bmi1:3 bmi2:8 rdseed:18 adx:19 clflushopt:23 clwb:24 sha_ni:29"},
    {&CpuidLeaves::extended, ebx, avx_state, "avx2:5"},
    {&CpuidLeaves::extended, ebx, avx512_state,
     "avx512f:16 avx512dq:17 avx512ifma:21 avx512pf:26 avx512er:27 avx512cd:28 avx512bw:30 "
     "avx512vl:31"},
    {&CpuidLeaves::extended, ecx, 0, "gfni:8"},
    {&CpuidLeaves::extended, ecx, avx_state, "vaes:9 vpclmulqdq:10"},
    {&CpuidLeaves::extended, ecx, avx512_state,
     "avx512vbmi:1 avx512_vbmi2:6 avx512_vnni:11 avx512_bitalg:12 avx512_vpopcntdq:14"},
    {&CpuidLeaves::extended, edx, avx512_state, "avx512_vp2intersect:8 avx512_fp16:23"},
    {&CpuidLeaves::extended, edx, amx_state, "amx_bf16:22 amx_tile:24 amx_int8:25"},
    {&CpuidLeaves::extended1, eax, avx_state, "avx_vnni:4"},
    {&CpuidLeaves::extended1, eax, avx512_state, "avx512_bf16:5"},
    {&CpuidLeaves::amd, ecx, 0, "lahf_lm:0 abm:5 sse4a:6 3dnowprefetch:8 tbm:21"},
    {&CpuidLeaves::amd, ecx, avx_state, "xop:11 fma4:16"},
});

}  // namespace

IsaSet usable_isa(const CpuidLeaves& leaves) {
  IsaSet isa;
  for (const auto& [leaf, from, os_state, names] : features) {
    for (const auto& entry : words(names)) {
      const auto [name, bit] = cut(entry, ":");
      if (((leaves.*leaf)[from] >> *parse_uint(bit) & 1U) != 0 &&
          (leaves.os_state & os_state) == os_state) {
        isa.emplace(name);
      }
    }
  }
  return isa;
}

#if defined(__x86_64__) || defined(__i386__)

Cpu detect_cpu() {
  const auto read = [](unsigned leaf, unsigned subleaf = 0) {
    CpuidLeaves::Leaf values{};
    __get_cpuid_count(leaf, subleaf, &values[eax], &values[ebx], &values[ecx], &values[edx]);
    return values;
  };
  CpuidLeaves leaves{.basic = read(1), .extended = read(7), .amd = read(0x80000001)};
  if (leaves.extended[eax] >= 1) {
    leaves.extended1 = read(7, 1);
  }
  constexpr unsigned osxsave = 1U << 27U;  // Without it, XGETBV is itself an illegal instruction.
  if ((leaves.basic[ecx] & osxsave) != 0) {
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    leaves.os_state = std::uint64_t{high} << 32U | low;
  }
  const std::array brand{read(0x80000002), read(0x80000003), read(0x80000004)};
  std::array<char, sizeof brand + 1> name{};
  std::memcpy(name.data(), brand.data(), sizeof brand);
  Cpu cpu{join(words(name.data()), " "), usable_isa(leaves)};
  if constexpr (!on_windows) {
    for (const auto& [set, is_usable] : isa_by_library()) {
      if (is_usable) {
        cpu.isa.insert(set);
      } else {
        cpu.isa.erase(set);
      }
    }
  }
  return cpu;
}

#else

Cpu detect_cpu() {
  return {};
}

#endif

}  // namespace tfget::inline host
