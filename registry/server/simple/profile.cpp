// Format 1 is "1-" and then base64url of a text. Its first line is the device, and each further
// line a host: facts with spaces between them, each a letter and a value. Common words are written
// as one byte.

#include "registry/server/simple/profile.hpp"

#include <algorithm>
#include <set>

#include "schema/base/digest.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline server {
namespace {

constexpr std::string_view format_mark = "1-";

/// A bit for each. New names go at the end.
const Strings& isa_names() {
  static const Strings names = words(
      "cmov mmx sse sse2 pni ssse3 sse4_1 sse4_2 popcnt cx16 lahf_lm avx f16c fma avx2 bmi1 bmi2 "
      "abm movbe adx aes pclmulqdq xsave rdrand rdseed fsgsbase clflushopt clwb 3dnowprefetch "
      "sha_ni sse4a fma4 xop tbm gfni vaes vpclmulqdq avx_vnni avx512f avx512cd avx512bw avx512dq "
      "avx512vl avx512ifma avx512vbmi avx512_vbmi2 avx512_vnni avx512_bitalg avx512_vpopcntdq "
      "avx512_bf16 avx512_fp16 avx512_vp2intersect avx512pf avx512er amx_tile amx_int8 amx_bf16 "
      "neon asimd asimdhp asimddp fphp atomics crc32 sve sve2 i8mm bf16 vfpv3 vfpv4");
  return names;
}

/// Byte 128 stands for the first, and so on. New words go at the end.
const Strings& common_words() {
  static const Strings all = split(
      "auto\n|olinux ax86_64 |olinux aaarch64 |owindows ax86_64 |cglibc-2.|x3.4.| llib|.so.|.dll|"
      "64_|cudart|cuda|cublasLt|cublas|cudnn|cufft|curand|cusolver|cusparse|cupti|cufile|nvrtc|"
      "-builtins|nvJitLink|nvjpeg|nvToolsExt|nvvm|nvblas|nccl|nvinfer|nvidia-ml|"
      "nvidia-ptxjitcompiler|npp|mkl_|_infer|_train|_engines_|10.0|10.1|10.2|11.|10|11|12|13|"
      "libraries|driver|_adv|_cnn|_ops|_graph|_heuristic|precompiled|runtime_compiled|.alt|blas|"
      "lapack",
      '|');
  return all;
}
constexpr std::size_t first_word_byte = 128;

/// A host's loader finds thousands of libraries. These are the ones that builds link, and that an
/// ordinary system need not have.
bool is_worth_naming(std::string_view library) {
  static const Strings stems = words(
      "mpi openblas blas lapack hdf5 fftw3 ibverbs rdmacm tbb omp jemalloc tcmalloc amdhip64 "
      "rocblas miopen opencl");
  return includes(stems, LibraryName::parse(library).stem);
}

bool is_value(std::string_view text) {
  return is_made_of(text, "._+-=");
}

std::string pack(std::string_view text) {
  const Strings& known = common_words();
  std::string bytes;
  while (!text.empty()) {
    const auto word =
        std::ranges::find_if(known, [&](const std::string& each) { return consume(text, each); });
    if (word != known.end()) {
      bytes += static_cast<char>(first_word_byte + static_cast<std::size_t>(word - known.begin()));
    } else {
      bytes += text.front();
      text.remove_prefix(1);
    }
  }
  return bytes;
}

std::string unpack(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const std::size_t index = static_cast<unsigned char>(c) - first_word_byte;
    text += index < common_words().size() ? common_words()[index] : std::string(1, c);
  }
  return text;
}

std::string isa_bits(const IsaSet& isa) {
  std::string bits((isa_names().size() + 7) / 8, '\0');
  for (std::size_t i = 0; i < isa_names().size(); ++i) {
    if (isa.contains(isa_names()[i])) {
      bits[i / 8] = static_cast<char>(static_cast<unsigned char>(bits[i / 8]) | 1U << (i % 8));
    }
  }
  return to_base64url(bits.substr(0, bits.find_last_not_of('\0') + 1));
}

IsaSet isa_of_bits(std::string_view text) {
  const std::string bits = from_base64(text).value_or("");
  IsaSet isa;
  for (std::size_t i = 0; i < std::min(isa_names().size(), bits.size() * 8); ++i) {
    if ((static_cast<unsigned char>(bits[i / 8]) & 1U << (i % 8)) != 0) {
      isa.insert(isa_names()[i]);
    }
  }
  return isa;
}

/// With its version only where a rule reads that.
std::string library_fact(const std::string& name, const std::string& version) {
  const LibraryName library = LibraryName::parse(name);
  const auto number = NumericVersion::leading(version);
  const bool renamed = library.group == LibraryGroup::cuda && number &&
                       contains(library.suffix, ".") && !version.starts_with(library.suffix);
  return number && (library.stem == "cudnn" || library.stem == "cudart" || renamed)
             ? name + "=" + number->str()
             : name;
}

std::string write_host(const Host& host) {
  Strings facts;
  const auto add = [&](char letter, const std::string& value) {
    if (!value.empty() && is_value(value)) {
      add_once(facts, letter + value);
    }
  };
  const auto text = [](const auto& value) { return value ? value->str() : std::string(); };
  add('o', host.os);
  add('a', host.arch);
  add('c', replace_all(text(host.libc), " ", "-"));
  add('x', text(host.glibcxx));
  add('i', isa_bits(host.isa));
  add('d', text(host.driver));
  add('k', text(host.driver_cuda));
  for (const Gpu& gpu : host.gpus) {
    add('g', gpu.cc ? gpu.cc->str() : "-");
  }
  add('p', host.gpu_problem ? host.gpu_problem->kind : "");
  for (const auto& [name, version] : host.libraries) {
    add('l', library_fact(name, version));
  }
  for (const auto& name : host.system_libraries.value_or(std::set<std::string>())) {
    add('l', is_worth_naming(name) ? name : "");
  }
  for (const auto& field : host.unknown) {
    add('u', field == "python" || field == "cpu" ? "" : field);
  }
  for (const auto& name : host.lacks) {
    add('n', name);
  }
  return join(facts, " ");
}

void read_fact(char letter, const std::string& value, Host& host) {
  switch (letter) {
    case 'o':
      host.os = value;
      break;
    case 'a':
      host.arch = value;
      break;
    case 'c':
      host.libc = Libc::parse(value);
      break;
    case 'x':
      host.glibcxx = NumericVersion::parse(value);
      break;
    case 'i':
      host.isa = isa_of_bits(value);
      break;
    case 'd':
      host.driver = NumericVersion::parse(value);
      break;
    case 'k':
      host.driver_cuda = NumericVersion::parse(value);
      break;
    case 'g':
      host.gpus.push_back(
          {"GPU", value == "-" ? std::nullopt : std::optional(ComputeCapability::parse(value))});
      break;
    case 'p':
      host.gpu_problem = {value};
      break;
    case 'l':
      host.libraries.emplace(cut(value, "="));
      break;
    case 'u':
      host.unknown.insert(value);
      break;
    case 'n':
      host.lacks.insert(value);
      break;
    default:
      fail(ErrorKind::usage, "it has an unknown fact");
  }
}

Host read_host(const std::string& line) {
  Host host;
  for (const auto& fact : words(line, " ")) {
    if (!is_value(fact)) {
      fail(ErrorKind::usage, "it has an unreadable fact");
    }
    read_fact(fact.front(), fact.substr(1), host);
  }
  if (host.gpus.size() > limits::profile_gpus) {
    fail(ErrorKind::usage, "a host may have at most {} kinds of GPU", limits::profile_gpus);
  }
  return host;
}

/// Finds a profile that was cut short or mistyped, which could otherwise describe another machine.
std::string check_bytes(std::string_view bytes) {
  return std::string(Digest::of(bytes).bytes().substr(0, 2));
}

void check_size(std::size_t characters, std::size_t hosts) {
  if (characters > limits::profile || hosts > limits::profile_hosts) {
    fail(ErrorKind::usage, "a profile may have at most {} characters, and {} kinds of host",
         limits::profile, limits::profile_hosts);
  }
}

Profile read_profile(std::string_view text) {
  check_size(text.size(), 0);
  if (!consume(text, format_mark)) {
    fail(ErrorKind::usage, "it is not in format 1, the newest that this server reads");
  }
  const std::string bytes = from_base64(text).value_or("");
  if (bytes.size() < 2 || !bytes.starts_with(check_bytes(bytes.substr(2)))) {
    fail(ErrorKind::usage, "it was cut short or mistyped");
  }
  const Strings rows = split(unpack(bytes.substr(2)), '\n');
  check_size(0, rows.size() - 1);
  Profile profile{parse_device(rows.front())};
  std::transform(rows.begin() + 1, rows.end(), std::back_inserter(profile.hosts), read_host);
  if (profile.hosts.empty()) {
    fail(ErrorKind::usage, "it describes no host");
  }
  return profile;
}

}  // namespace

Profile Profile::parse(std::string_view text) {
  try {
    return read_profile(text);
  } catch (const Error& error) {
    throw Error(ErrorKind::usage,
                fmt::format("the profile in this address cannot be read: {}", error.what()),
                "`tfget index-url` prints a new address");
  }
}

std::string Profile::str() const {
  Strings rows{std::string(to_string(device))};
  for (const Host& host : hosts) {
    add_once(rows, write_host(host));
  }
  const std::string bytes = pack(join(rows, "\n"));
  std::string text = std::string(format_mark) + to_base64url(check_bytes(bytes) + bytes);
  read_profile(text);
  return text;
}

}  // namespace tfget::inline server
