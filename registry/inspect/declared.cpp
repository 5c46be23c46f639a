#include "registry/inspect/declared.hpp"

#include <algorithm>
#include <map>

#include "registry/inspect/claims.hpp"
#include "registry/inspect/leaks.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

using Kind = Claim::Kind;

constexpr std::size_t longest_reason = 500;

std::string describe(const Evidence& evidence) {
  Strings parts{evidence.file, evidence.where, evidence.detail};
  std::erase(parts, "");
  return fmt::format("{}: {}", evidence.fact, join(parts, ", "));
}

std::string describe(const std::set<GpuTarget>& targets) {
  return targets.empty() ? "none" : join(mapped(targets, &GpuTarget::str), ", ");
}

/// Applies one claim to a build.
class Declaration {
 public:
  Declaration(const Claim& claim, Build& build)
      : m_claim(claim), m_build(build), m_platform(Platform::parse(build.tag.platforms[0])) {}

  void apply() {
    const Kind kind = m_claim.kind;
    if (m_claim.denied && kind != Kind::isa && kind != Kind::gpu && kind != Kind::product) {
      fail(ErrorKind::usage,
           "{} cannot be checked: `no` may only come before an instruction set, `gpu`, `cuda`, "
           "`mkl`, `nccl` or `tensorrt`",
           quoted_input(m_claim.words));
    }
    switch (kind) {
      case Kind::os:
        return check_os();
      case Kind::isa:
      case Kind::cpu:
        return declare_isa();
      case Kind::glibc:
        return declare_floor("glibc", m_build.glibc);
      case Kind::glibcxx:
        return declare_floor("glibcxx", m_build.glibcxx);
      case Kind::python:
        return check_python();
      case Kind::cuda:
        return declare_cuda();
      case Kind::cudnn:
        return declare_cudnn();
      case Kind::library:
        return declare_library(m_claim.name, LibraryUse::unstated);
      case Kind::product:
        return declare_product();
      case Kind::target:
        return declare_target();
      case Kind::gpu:
        return check_device();
    }
  }

 private:
  /// `facts` are patterns for the evidence to show.
  [[noreturn]] void contradict(std::string_view truth, const Strings& facts) const {
    Strings details;
    for (const auto& evidence : m_build.evidence) {
      if (matches_any(facts, evidence.fact)) {
        details.push_back(describe(evidence));
      }
    }
    throw Error(ErrorKind::usage,
                fmt::format("the declared need {} is contradicted: the build {}",
                            quoted_input(m_claim.words), truth),
                "correct the needs, or leave them out; they are read from the binary", details);
  }

  void record(std::string fact) {
    m_build.evidence.push_back({std::move(fact), "", "declared", m_claim.words});
  }

  bool windows() const { return m_platform.os == "windows"; }

  void refuse_sets(const IsaSet& sets) const {
    Strings facts{"isa"};
    IsaSet shown;
    for (const auto& own : m_build.isa) {
      const IsaSet implied = with_implied({own});
      if (std::ranges::any_of(sets,
                              [&](const std::string& set) { return implied.contains(set); })) {
        facts.push_back("isa:" + own);
        shown.insert(own);
      }
    }
    if (!shown.empty()) {
      contradict("needs " + isa_labels(shown), facts);
    }
  }

  void declare_isa() {
    // Compilers use these only where a program asks for them, so a CPU's name does not bring them.
    static const Strings unprompted = {"aes",  "pclmulqdq",  "adx",   "sha_ni",
                                       "vaes", "vpclmulqdq", "movbe", "amx_*"};
    static const Strings everywhere = {"sse", "sse2", "cx16"};
    if (m_claim.denied) {
      return refuse_sets(m_claim.isa);
    }
    if (m_platform.os != "any" && !m_platform.arch.starts_with("x86")) {
      contradict("is for " + m_platform.arch, {"tag"});
    }
    if (m_claim.kind == Kind::cpu) {
      IsaSet beyond = m_build.isa;
      std::erase_if(beyond, [&](const std::string& set) {
        return m_claim.isa.contains(set) || matches_any(everywhere, set);
      });
      refuse_sets(beyond);
      m_build.unknown.erase("isa");
    }
    for (const auto& set : m_claim.isa) {
      if (!matches_any(everywhere, set) &&
          (m_claim.kind == Kind::isa || !matches_any(unprompted, set)) &&
          m_build.isa.insert(set).second) {
        m_build.isa_usable.erase(set);
        record("isa:" + set);
      }
    }
  }

  void raise(const std::string& fact, std::optional<NumericVersion>& version) {
    if (m_claim.version > version || m_claim.version->size() > version->size()) {
      version = std::max(m_claim.version, version);
      m_build.unknown.erase(fact);
      record(fact);
    }
  }

  void declare_floor(const std::string& fact, std::optional<NumericVersion>& version) {
    if (m_platform.os != "any" && (m_platform.os != "linux" || m_platform.libc == "musl")) {
      contradict("is for " + m_build.tag.platforms[0], {"tag"});
    }
    if (m_claim.version < version) {
      contradict(fmt::format("needs {} {}", fact, version->str()), {fact});
    }
    raise(fact, version);
  }

  void check_os() const {
    if (m_platform.os != "any" && m_platform.os != m_claim.name) {
      contradict("is for " + m_build.tag.platforms[0], {"tag"});
    }
  }

  void check_python() const {
    const NumericVersion& version = *m_claim.version;
    if (version.size() > 1 && !python_distance(m_build.tag, {version.major_minor()})) {
      contradict("is tagged " + m_build.tag.str(), {"tag"});
    }
  }

  /// `is_floor` allows a later minor version than the build's.
  void declare_release(const std::string& fact, std::optional<NumericVersion>& version,
                       bool is_floor) {
    const NumericVersion& declared = *m_claim.version;
    if (version && (declared[0] != (*version)[0] ||
                    (declared.size() > 1 && version->size() > 1 &&
                     (is_floor ? declared < *version : declared != *version)))) {
      contradict(fmt::format("is for {} {}", fact == "cuda" ? "CUDA" : "cuDNN", version->str()),
                 {fact});
    }
    raise(fact, version);
  }

  void declare_cuda() {
    // Several releases write the same PTX, so that gives only the first of them.
    const bool from_ptx = std::ranges::any_of(m_build.evidence, [](const Evidence& evidence) {
      return evidence.fact == "cuda" && evidence.detail.starts_with("PTX");
    });
    declare_release("cuda", m_build.cuda, from_ptx && m_build.cuda >= NumericVersion(11, 0));
    declare_library(driver_library(m_platform.os), LibraryUse::opened);
  }

  void declare_cudnn() {
    declare_release("cudnn", m_build.cudnn, true);
    declare_library(nvidia_library_name("cudnn", std::to_string((*m_build.cudnn)[0]), windows()),
                    LibraryUse::opened);
  }

  void require(LibraryNeed& need, LibraryUse use) {
    if (need.use == LibraryUse::optional) {
      need.use = !need.provider.empty() && need.extra.empty() ? LibraryUse::dependency : use;
      record("libraries:" + need.name);
    }
  }

  void declare_library(const std::string& name, LibraryUse use) {
    if (m_platform.os != "any" && name.ends_with(".dll") != windows()) {
      contradict("is for " + m_build.tag.platforms[0], {"tag"});
    }
    if (m_build.provides.contains(name) || is_platform_library(name)) {
      return;
    }
    if (auto* known = find_by(m_build.libraries, name, &LibraryNeed::name)) {
      return require(*known, use);
    }
    for (const auto& need : m_build.libraries) {
      if (LibraryName::parse(need.name).stem == LibraryName::parse(name).stem) {
        contradict("uses " + need.name, {"libraries:" + need.name});
      }
    }
    m_build.libraries.push_back({.name = name, .use = use, .system = is_system_library(name)});
    record("libraries:" + name);
  }

  void declare_product() {
    static const std::map<std::string_view, LibraryGroup> groups = {
        {"tensorrt", LibraryGroup::tensorrt},
        {"nccl", LibraryGroup::nccl},
        {"mkl", LibraryGroup::mkl}};
    const LibraryGroup group = groups.at(m_claim.name);
    const bool is_mkl = group == LibraryGroup::mkl;
    const std::string major =
        m_claim.version && !is_mkl ? std::to_string((*m_claim.version)[0]) : "";
    bool found = std::ranges::any_of(m_build.provides, [&](const std::string& name) {
      return LibraryName::parse(name).group == group;
    });
    for (auto& need : m_build.libraries) {
      const LibraryName name = LibraryName::parse(need.name);
      if (name.group != group) {
        continue;
      }
      found = true;
      if (m_claim.denied ? need.use != LibraryUse::optional
                         : !major.empty() && !name.suffix.empty() && name.suffix != major) {
        contradict("uses " + need.name, {"libraries:" + need.name});
      }
      if (!m_claim.denied) {
        require(need, is_mkl ? LibraryUse::unstated : LibraryUse::opened);
      }
    }
    if (found || m_claim.denied) {
      return;
    }
    if (major.empty() || windows()) {
      throw Error(ErrorKind::usage,
                  fmt::format("the build names no library of {}", quoted_input(m_claim.words)),
                  "if it opens one at run time, declare it by its file name, such as libmkl_rt.so");
    }
    declare_library(
        nvidia_library_name(group == LibraryGroup::nccl ? "nccl" : "nvinfer", major, false),
        LibraryUse::opened);
  }

  void declare_target() {
    const bool read_from_code = std::ranges::any_of(m_build.evidence, [](const Evidence& evidence) {
      return (evidence.fact == "sass" || evidence.fact == "ptx") && evidence.where != "declared";
    });
    // People write 9.0 for a build that has 9.0a.
    const auto is_named = [&](const GpuTarget& own) {
      return own.cc == m_claim.target.cc &&
             (m_claim.target.suffix == '\0' || own.suffix == m_claim.target.suffix);
    };
    if (std::ranges::any_of(m_build.sass, is_named) ||
        (!m_claim.cubin_only && std::ranges::any_of(m_build.ptx, is_named))) {
      return;
    }
    if (read_from_code) {
      contradict(fmt::format("has cubins for {} and PTX for {}", describe(m_build.sass),
                             describe(m_build.ptx)),
                 {"sass", "ptx"});
    }
    if (!m_build.uses_cuda()) {
      contradict("holds no GPU code and uses no CUDA library", {});
    }
    m_build.sass.insert(m_claim.target);
    m_build.unknown.erase("sass");
    record("sass");
  }

  void check_device() const {
    if (m_build.uses_cuda() == m_claim.denied) {
      contradict(m_claim.denied ? "uses CUDA" : "holds no GPU code and uses no CUDA library",
                 {"cuda", "sass", "ptx"});
    }
  }

  const Claim& m_claim;
  Build& m_build;
  Platform m_platform;
};

}  // namespace

void declare_needs(Build& build, std::string_view text) {
  // Denials come last, so that they are held against the other claims too.
  std::multimap<std::pair<bool, Kind>, Claim> claims;
  for (const auto& claim : parse_claims(text)) {
    claims.emplace(std::pair(claim.denied, claim.kind), claim);
  }
  Build declared = build;
  for (const auto& [order, claim] : claims) {
    Declaration(claim, declared).apply();
  }
  std::ranges::sort(declared.libraries, {}, &LibraryNeed::name);
  build = std::move(declared);
}

void waive_need(Build& build, std::string_view need, std::string_view reason) {
  reason = trim(reason);
  if (reason.empty() || reason.size() > longest_reason) {
    fail(ErrorKind::usage, "waiving {} needs a reason, of up to {} bytes", quoted_input(need),
         longest_reason);
  }
  const auto record = [&](const std::string& fact) {
    build.evidence.push_back(
        {"waived:" + fact, "", "declared", without_user_names(printable(reason))});
  };
  Strings waivable(build.isa.begin(), build.isa.end());
  for (auto& library : build.libraries) {
    if (library.from_host() && lower(library.name) == lower(trim(need))) {
      library.use = LibraryUse::optional;
      return record("libraries:" + library.name);
    }
    if (library.from_host()) {
      waivable.push_back(library.name);
    }
  }
  const auto dropped = std::erase_if(build.isa, [&](const std::string& set) {
    const bool implies = with_implied({set}).contains(normal_isa(need));
    if (implies) {
      record("isa:" + set);
    }
    return implies;
  });
  if (dropped == 0) {
    throw Error(ErrorKind::usage,
                fmt::format("{} cannot be waived: the build does not need it", quoted_input(need)),
                waivable.empty() ? "" : "it needs " + join_briefly(waivable));
  }
}

}  // namespace tfget::inline inspect
