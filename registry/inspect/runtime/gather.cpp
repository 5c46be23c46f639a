#include "registry/inspect/runtime/gather.hpp"

#include <algorithm>

#include "registry/inspect/pattern.hpp"
#include "registry/inspect/runtime/tree.hpp"
#include "schema/archive/package.hpp"
#include "schema/archive/zip.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline inspect {
namespace {

constexpr int deepest_package = 3;
constexpr std::uint64_t longest_text = limits::mib;

constexpr std::string_view full_download =
    "download the CUDA Toolkit's \"runfile (local)\" or \"deb (local)\" installer";

bool is_part_of_runtime(RuntimeRole role) {
  return role == RuntimeRole::library || role == RuntimeRole::ptxas ||
         role == RuntimeRole::libdevice;
}

bool is_program(ByteStream& content) {
  return content.peek(4) == "\177ELF" || content.peek(2) == "MZ";
}

/// The end of another source.
class Tail final : public ByteSource {
 public:
  Tail(const ByteSource& source, std::uint64_t start) : m_source(&source), m_start(start) {}
  std::uint64_t size() const override { return m_source->size() - m_start; }

 private:
  void read_checked(std::uint64_t offset, std::span<char> out) const override {
    m_source->read_into(m_start + offset, out);
  }
  const ByteSource* m_source;
  std::uint64_t m_start;
};

/// Walks a download and the packages inside it.
class Gatherer {
 public:
  Gatherer(const ByteSource& source, const Path& folder, Assurance certainty)
      : m_source(&source),
        m_sure(certainty == Assurance::sure),
        m_limit(source.size()),
        m_tree(folder) {}

  /// `nests` is whether the packages inside it count as its own files.
  std::optional<GatheredRuntime> run(bool nests) {
    m_nests = nests;
    if (!walk_package(*m_source, m_limit, visitor("", 1)) || m_tree.is_empty()) {
      return std::nullopt;
    }
    // Vendors ship tools with their headers; a program without any has only bundled its needs.
    if (!m_sure && m_has_program && !m_has_header && m_conda_index.empty()) {
      return std::nullopt;
    }
    GatheredRuntime runtime = m_tree.finish();
    runtime.conda_index = m_conda_index;
    runtime.debian_control = m_has_package ? "" : m_debian_control;
    return runtime;
  }

  bool only_adds_repository() const { return m_adds_repository && !m_has_package; }
  bool has_driver() const { return m_has_driver; }

 private:
  MemberVisitor visitor(const std::string& outer, int depth) {
    return [this, outer, depth](const Member& member, ByteStream& content) {
      const std::string path = normal_member_path(member.name);
      try {
        return member.type != Member::Type::file ||
               visit(outer + path, member.size, content, depth);
      } catch (const Error& error) {
        throw error.kind() == ErrorKind::interrupted ? error : error.within(quoted_input(path));
      }
    };
  }

  bool visit(const std::string& path, std::uint64_t size, ByteStream& content, int depth) {
    note_signs(path, content);
    const RuntimeRole role = runtime_role(path);
    if (is_part_of_runtime(role) || (role == RuntimeRole::licence && size <= longest_text)) {
      m_tree.offer(role, path, content);
    } else if (role == RuntimeRole::package && m_nests) {
      enter(path, content, depth + 1);
    } else if (role == RuntimeRole::header) {
      m_has_header = true;
    } else if (role == RuntimeRole::none && !m_sure && !m_has_program) {
      m_has_program = !is_passed_over(path) && !contains(base_name(path), ".so") &&
                      !lower(path).ends_with(".dll") && is_program(content);
    }
    return role != RuntimeRole::foreign || m_sure;
  }

  void note_signs(std::string_view path, ByteStream& content) {
    static const Strings drivers = {"NVIDIA-Linux-*", "libcuda.so.*", "nvidia-driver*"};
    if (path == "info/index.json") {
      m_conda_index = content.peek(longest_text);
    } else if (consume(path, debian_control_folder) && path == "control") {
      m_debian_control = content.peek(longest_text);
    }
    m_adds_repository = m_adds_repository || path.starts_with("etc/apt/");
    m_has_driver = m_has_driver || matches_any(drivers, base_name(path));
  }

  void enter(const std::string& path, ByteStream& content, int depth) {
    const bool debian = starts_like_debian(content.peek(limits::kib));
    if (!debian && !starts_like_makeself(content.peek(limits::kib))) {
      return;
    }
    if (depth > deepest_package) {
      fail(ErrorKind::usage, "packages are nested more than {} deep", deepest_package);
    }
    m_has_package = true;
    (debian ? walk_debian : walk_makeself)(content, m_limit, visitor(path + "/", depth));
  }

  const ByteSource* m_source;
  bool m_sure;
  bool m_nests = false;
  ExtractionLimit m_limit;
  RuntimeTree m_tree;
  std::string m_conda_index;
  std::string m_debian_control;
  bool m_has_package = false;
  bool m_has_program = false;
  bool m_has_header = false;
  bool m_has_driver = false;
  bool m_adds_repository = false;
};

[[noreturn]] void refuse_driver() {
  throw Error(ErrorKind::usage,
              "it holds NVIDIA's driver, which only an administrator can install, and no CUDA "
              "library",
              std::string(full_download));
}

[[noreturn]] void refuse_network_installer() {
  throw Error(ErrorKind::usage,
              "it is a network installer, which holds no library and only says where to get them",
              "download the \"local\" installer instead");
}

[[noreturn]] void refuse_empty(const Gatherer& gatherer, std::string_view what) {
  if (gatherer.only_adds_repository()) {
    refuse_network_installer();
  }
  if (gatherer.has_driver()) {
    refuse_driver();
  }
  fail(ErrorKind::usage,
       "it is {} with no 64-bit shared library of CUDA, cuDNN, NCCL, TensorRT or MKL", what);
}

/// A zip's directory tells without any decoding, and the strict reader sees it first.
bool may_hold_runtime(const ByteSource& source) {
  if (source.read_start(2) != "PK") {
    return true;
  }
  const Zip zip(source);
  zip.check_layout();
  return std::ranges::any_of(zip.entries(), [](const ZipEntry& entry) {
    return is_part_of_runtime(runtime_role(entry.name));
  });
}

/// Where a self-extracting program's 7z archive starts: soon after its last section.
std::optional<std::uint64_t> appended_archive(const ByteSource& source, const Binary& program) {
  std::uint64_t end = 0;
  for (const auto& section : program.sections) {
    end = std::max(end, section.offset + section.size);
  }
  const auto at =
      source.read(end, std::min(source.size() - end, limits::mib)).find("7z\xbc\xaf\x27\x1c");
  return at != std::string::npos ? std::optional(end + at) : std::nullopt;
}

std::optional<GatheredRuntime> gather_installer(const ByteSource& archive,
                                                std::string_view filename, const Path& folder) {
  Gatherer gatherer(archive, folder, Assurance::sure);
  auto runtime = gatherer.run(false);
  if (!runtime && fits_pattern(lower(filename), "cuda*network*")) {
    refuse_network_installer();
  }
  return runtime;
}

}  // namespace

std::optional<GatheredRuntime> gather_runtime(const ByteSource& source, const Path& folder,
                                              Assurance certainty) {
  const PackageFormat format = package_format_of(source);
  if (format == PackageFormat::makeself) {
    if (ByteStream script(source); contains(makeself_label(script), "Graphics Driver")) {
      refuse_driver();
    }
  }
  if (format == PackageFormat::makeself || format == PackageFormat::debian) {
    Gatherer gatherer(source, folder, Assurance::sure);
    if (auto runtime = gatherer.run(true)) {
      return runtime;
    }
    refuse_empty(gatherer,
                 format == PackageFormat::debian ? "a Debian package" : "a makeself installer");
  }
  if (format == PackageFormat::archive && !may_hold_runtime(source)) {
    return std::nullopt;
  }
  return Gatherer(source, folder, certainty).run(false);
}

std::optional<GatheredRuntime> gather_runtime_binary(const ByteSource& source,
                                                     std::string_view filename, const Path& folder,
                                                     Assurance certainty) {
  const auto binary = read_binary(source);
  if (!binary) {
    return std::nullopt;
  }
  if (!binary->is_library && binary->format == BinaryFormat::pe) {
    const auto start = appended_archive(source, *binary);
    return start ? gather_installer(Tail(source, *start), filename, folder) : std::nullopt;
  }
  // A library is what its soname says, whatever a browser has called the file.
  const std::string name = binary->soname.empty() ? std::string(filename) : binary->soname;
  if (runtime_role(name) != RuntimeRole::library &&
      (certainty == Assurance::unsure || runtime_role(filename) != RuntimeRole::library)) {
    return std::nullopt;
  }
  RuntimeTree tree(folder);
  ByteStream content(source);
  tree.offer(RuntimeRole::library,
             runtime_role(filename) == RuntimeRole::library ? std::string(filename) : name,
             content);
  return tree.is_empty() ? std::nullopt : std::optional(tree.finish());
}

}  // namespace tfget::inline inspect
