#include "registry/inspect/claims.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "registry/inspect/isa/cpu_names.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

using Kind = Claim::Kind;

constexpr std::size_t longest_text = 4096;

std::string_view without_edges(std::string_view word, std::string_view edges) {
  word.remove_prefix(std::min(word.find_first_not_of(edges), word.size()));
  return word.substr(0, word.find_last_not_of(edges) + 1);
}

/// Parts the words that people join, as in "cuda100cudnn73avx2", "no-avx" and "AVX2+FMA".
std::string spaced(std::string_view piece) {
  std::string text = lower(piece);
  for (const auto& [from, to] :
       std::initializer_list<std::pair<const char*, const char*>>{{"w/out", "no "},
                                                                  {"w/o", "no "},
                                                                  {"/", " / "},
                                                                  {"cpu+gpu", "gpu"},
                                                                  {"+", " "},
                                                                  {"_no", " no"},
                                                                  {"-no", " no"},
                                                                  {"&", " and "},
                                                                  {"-march=", " "},
                                                                  {"march=", " "},
                                                                  {"=", " "},
                                                                  {"cpu-only", "cpu"},
                                                                  {"cpu-", " "},
                                                                  {"skylake-avx512", "skylake-512"},
                                                                  {"corei7-avx", "sandybridge"},
                                                                  {"core-avx2", "haswell"},
                                                                  {"core-avx-i", "ivybridge"},
                                                                  {"ssse3", " SSSE3"}}) {
    text = replace_all(text, from, to);
  }
  std::string parted;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    for (const std::string_view start :
         {"cuda", "cudnn", "avx", "sse", "fma", "gpu", "mkl", "trt", "tensorrt", "nccl"}) {
      // AVX512IFMA is one word.
      if (rest.starts_with(start) && !parted.ends_with("512i") && !parted.ends_with("512_i")) {
        parted += ' ';
      }
    }
    parted += text[at];
  }
  return lower(replace_all(parted, "skylake-512", "skylake-avx512"));
}

/// Drops the driver that an installer's name adds, as in "10.0.130_411.31".
std::string_view without_driver(std::string_view release) {
  const auto [version, driver] = cut(release, "_");
  return NumericVersion::try_parse(driver) && contains(driver, ".") ? version : release;
}

/// Reads "9.1.85/7.0.5" as CUDA and cuDNN. Unlabelled, only a patch number tells them from targets.
std::optional<std::string> spelled_releases(std::string_view piece, bool labelled) {
  const auto [left, right] = cut(piece, "/");
  const auto cuda = NumericVersion::try_parse(without_driver(left));
  const auto cudnn = NumericVersion::try_parse(right);
  if (!cuda || !cudnn || (!labelled && cuda->size() < 3 && cudnn->size() < 3)) {
    return std::nullopt;
  }
  return fmt::format("cuda {} cudnn {}", cuda->str(), cudnn->str());
}

/// The targets that "5.2-9.0" or "7.x" is sure to hold; any other word is returned as it is.
Strings ends_of_range(std::string_view word) {
  const auto [first, last] = cut(word, "-");
  if (contains(first, ".") && GpuTarget::try_parse(first) && GpuTarget::try_parse(last)) {
    return {std::string(first), std::string(last)};
  }
  const auto [major, minor] = cut(word, ".");
  return {minor == "x" && parse_uint(major) ? fmt::format("{}.0", major) : std::string(word)};
}

/// Commas and slashes are kept as words, since they bound a denial.
std::deque<std::string> split_words(std::string_view text) {
  std::deque<std::string> all;
  bool labelled = false;
  for (const auto& piece :
       words(replace_all(replace_all(text, ";", ","), ",", " , "), " \t\r\n()[]*:\"'")) {
    if (is_library_filename(piece) && !contains(piece, "/") && printable(piece) == piece) {
      all.push_back(piece);
      continue;
    }
    const auto releases = spelled_releases(piece, labelled);
    labelled = lower(piece) == "cuda/cudnn";
    if (labelled) {
      continue;
    }
    for (const auto& word : words(releases ? *releases : spaced(piece))) {
      if (const auto plain = without_edges(word, "-_."); !plain.empty()) {
        all.emplace_back(plain);
      }
    }
  }
  return all;
}

std::optional<IsaSet> sets_of_word(std::string_view word) {
  if (word == "sse4" || word == "sse4.x" || word == "sse.n") {
    return IsaSet{"sse4_1", "sse4_2"};
  }
  for (const auto spelling : {word, word.substr(word.starts_with('m') ? 1 : 0)}) {
    if (const std::string name = normal_isa(spelling);
        set_named(name) != 0 || name == "sse" || name == "sse2" || name == "cx16") {
      return IsaSet{name};
    }
  }
  return std::nullopt;
}

std::optional<IsaSet> sets_of_cpu(std::string_view word) {
  static const std::map<std::string_view, std::string_view> spellings = {
      {"zen", "znver1"},
      {"zen2", "znver2"},
      {"zen3", "znver3"},
      {"zen4", "znver4"},
      {"core2duo", "core2"},
      {"kabylake", "skylake"},
      {"coffeelake", "skylake"},
      {"skylake-x", "skylake-avx512"},
      {"icelake", "icelake-client"}};
  const std::string name = replace_all(word, "_", "-");
  if (name == "x86-64" || name == "amd64" || name == "baseline" || name == "generic") {
    return IsaSet{};
  }
  const Sets sets = sets_of_march(lookup(spellings, name).value_or(name));
  return sets != 0 ? std::optional(names_of(sets)) : std::nullopt;
}

/// Versions lose their dots in folder names: cuda100 is 10.0, cudnn73 is 7.3, and py310 is 3.10.
std::optional<NumericVersion> version_of(std::string_view text, Kind kind) {
  consume(text, "v");
  consume_end(text, ".x");
  auto version = NumericVersion::try_parse(without_driver(text));
  if (kind == Kind::python && version && version->size() == 1 && text.size() > 1) {
    return NumericVersion::try_parse(fmt::format("{}.{}", text[0], text.substr(1)));
  }
  if (!version || (kind != Kind::cuda && kind != Kind::cudnn)) {
    return version;
  }
  return version->size() == 1 ? cuda_of_windows_suffix(text) : version->major_minor();
}

/// As the K80 in "3.7 (K80)".
bool is_card_name(std::string_view word) {
  return contains("kmpvtahlb", word.substr(0, 1)) && parse_uint(word.substr(1));
}

class Parser {
 public:
  explicit Parser(std::string_view text) : m_words(split_words(text)) {}

  std::vector<Claim> run() {
    static const Strings denials = {"no", "non", "not", "without", "mno"};
    static const Strings joiners = {"/", "and", "or", "nor"};
    static const Strings fillers = {"with", "only",       "arch",         "built",      "on",
                                    "for",  "needs",      "requires",     "xla",        "ptx",
                                    "m",    "capability", "capabilities", "compatible", "jit",
                                    "copt", "cxxopt",     "mfpmath",      "both",       "x64"};
    bool deny_next = false;
    bool denied_last = false;
    while (!m_words.empty()) {
      const std::string word = take();
      if (matches_any(denials, word)) {
        deny_next = true;
      } else if (matches_any(joiners, word)) {
        deny_next = deny_next || denied_last;
      } else if (word == "," || word == "with") {
        denied_last = false;
      } else if (!matches_any(fillers, word)) {
        read(word, deny_next);
        denied_last = std::exchange(deny_next, false);
      }
    }
    if (deny_next) {
      fail(ErrorKind::usage,
           "the declared needs end with a word such as `no` or `without`, and nothing follows it");
    }
    return std::move(m_claims);
  }

 private:
  std::string take() {
    std::string word = std::move(m_words.front());
    m_words.pop_front();
    return word;
  }

  bool number_follows() const {
    return !m_words.empty() && version_of(m_words.front(), Kind::isa).has_value();
  }

  void read(std::string word, bool denied) {
    if (word == "compute" || word == "cc" || word == "sm") {
      m_number_prefix = word == "sm" ? "sm_" : "";
      m_targets_allowed = true;
      return;
    }
    if (!m_claims.empty() && m_claims.back().kind == Kind::target && is_card_name(word)) {
      return;
    }
    if (const Strings ends = ends_of_range(word); m_targets_allowed) {
      word = ends.front();
      m_words.insert(m_words.begin(), ends.begin() + 1, ends.end());
    }
    if (((word == "sse" || word == "avx") && number_follows()) ||
        ((word == "sandy" || word == "ivy") && !m_words.empty())) {
      word += take();
    } else if (is_digit(word.front()) && !is_library_filename(word) &&
               (m_number_prefix != "sse" || sets_of_word("sse" + word))) {
      word = m_number_prefix + word;
    }
    std::optional<Claim> claim = read_plain(word);
    if (!claim) {
      claim = read_versioned(word);
    }
    if (!claim) {
      claim = read_os(word);
    }
    if (!claim) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} is not a need that tfget understands", quoted_input(word)),
                  "write needs like these: AVX2/FMA, no AVX, skylake, CUDA 10.0, cuDNN 7.3, sm_61, "
                  "glibc 2.27, libnccl.so.2");
    }
    claim->denied = claim->denied != denied;
    if (claim->words.empty()) {
      claim->words = word;
    }
    claim->words.insert(0, denied ? "no " : "");
    if (claim->kind != Kind::target) {
      m_number_prefix = word.starts_with("sse") ? "sse" : "";
      // A bare number after a version is another version, as in "CUDA 9.0/9.1".
      m_targets_allowed = !claim->version || (!m_words.empty() && m_words.front() == ",");
    }
    m_claims.push_back(std::move(*claim));
  }

  std::optional<Claim> read_plain(const std::string& word) const {
    if (is_library_filename(word) && !contains(word, "/")) {
      return Claim{.kind = Kind::library,
                   .name = lower(word).ends_with(".dll") ? lower(word) : word};
    }
    if (word == "cpu" || word == "gpu") {
      return Claim{.kind = Kind::gpu, .denied = word == "cpu"};
    }
    if (auto sets = sets_of_word(word)) {
      return Claim{.kind = Kind::isa, .isa = std::move(*sets)};
    }
    if (auto sets = sets_of_cpu(word)) {
      return Claim{.kind = Kind::cpu, .isa = std::move(*sets)};
    }
    if (const auto target = GpuTarget::try_parse(word);
        target && (m_targets_allowed || !is_digit(word.front()))) {
      return Claim{.kind = Kind::target, .target = *target, .cubin_only = word.starts_with("sm")};
    }
    return std::nullopt;
  }

  std::optional<Claim> read_versioned(const std::string& word) {
    static const std::map<std::string_view, Kind> kinds = {
        {"cuda", Kind::cuda},    {"cu", Kind::cuda},         {"cudnn", Kind::cudnn},
        {"glibc", Kind::glibc},  {"glibcxx", Kind::glibcxx}, {"python", Kind::python},
        {"nccl", Kind::product}, {"mkl", Kind::product},     {"tensorrt", Kind::product},
        {"trt", Kind::product},  {"py", Kind::python},       {"cp", Kind::python}};
    std::string_view rest = word;
    const std::string name(take_while(rest, is_alpha));
    const auto kind = kinds.find(name);
    if (kind == kinds.end()) {
      return std::nullopt;
    }
    const std::string number(rest.empty() && number_follows() ? take() : without_edges(rest, "-_"));
    Claim claim{.kind = kind->second,
                .words = std::string(trim(name + " " + number)),
                .version = version_of(number, kind->second),
                .name = name == "trt" ? "tensorrt" : name};
    if (number.empty() && claim.kind == Kind::cuda) {
      claim.kind = Kind::gpu;
    }
    const bool complete = number.empty() ? claim.kind == Kind::gpu || claim.kind == Kind::product
                                         : claim.version.has_value();
    if (!complete) {
      fail(ErrorKind::usage, "{} needs a version of numbers and dots", quoted_input(claim.words));
    }
    return claim;
  }

  /// The release is passed over: it is where the build was made, and the binary shows its needs.
  std::optional<Claim> read_os(const std::string& word) {
    static const std::map<std::string_view, std::string_view> systems = {
        {"linux", "linux"},  {"ubuntu", "linux"}, {"buntu", "linux"},  {"debian", "linux"},
        {"centos", "linux"}, {"rhel", "linux"},   {"fedora", "linux"}, {"windows", "windows"},
        {"vs", "windows"},   {"macos", "macos"}};
    std::string_view rest = word;
    const auto found = systems.find(take_while(rest, is_alpha));
    const auto release = without_edges(rest, "-_");
    if (found == systems.end() || (!release.empty() && !NumericVersion::try_parse(release))) {
      return std::nullopt;
    }
    if (found->first != "linux" && (release.empty() || found->first == "vs") && number_follows()) {
      take();
    }
    return Claim{.kind = Kind::os, .name = std::string(found->second)};
  }

  std::deque<std::string> m_words;
  std::vector<Claim> m_claims;
  /// What a bare number continues: the "4.2" in "SSE4.1,4.2".
  std::string m_number_prefix;
  bool m_targets_allowed = true;
};

}  // namespace

std::vector<Claim> parse_claims(std::string_view text) {
  if (text.size() > longest_text) {
    fail(ErrorKind::usage, "the needs are longer than the limit of {} bytes", longest_text);
  }
  return Parser(text).run();
}

}  // namespace tfget::inline inspect
