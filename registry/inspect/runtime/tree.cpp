#include "registry/inspect/runtime/tree.hpp"

#include <algorithm>

#include "registry/inspect/pattern.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"
#include "schema/model/numeric_version.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::size_t most_files = 512;
constexpr std::size_t most_licences = 32;

/// libcublas.so.9.0.282 is above libcublas.so.9.0.176, and both are above libcublas.so.
std::optional<NumericVersion> version_in_name(std::string_view origin) {
  return NumericVersion::try_parse(LibraryName::parse(base_name(origin)).suffix);
}

}  // namespace

RuntimeTree::Taken RuntimeTree::hold(const std::string& origin, ByteStream& content) {
  const Path path = m_folder / fmt::format("held-{}", m_held++);
  make_directories(m_folder);
  File file = File::create(path);
  FileHasher hasher;
  content.drain([&](std::string_view piece) {
    hasher.update(piece);
    file.write(piece);
  });
  file.close();
  return {hasher.finish("", false), origin, path};
}

std::optional<RuntimeTree::Place> RuntimeTree::place_of(RuntimeRole role, const Taken& taken) {
  const std::string name(base_name(taken.origin));
  if (role == RuntimeRole::libdevice) {
    return Place{"", "nvvm/libdevice/" + name};
  }
  if (role == RuntimeRole::licence) {
    const Digest& sha256 = taken.file.sha256;
    if (m_licences.size() >= most_licences || includes(m_licences, sha256)) {
      return std::nullopt;
    }
    m_licences.push_back(sha256);
    const Place plain{"", "licences/" + name};
    return m_taken.contains(plain)
               ? Place{"", fmt::format("licences/{}-{}", sha256.short_hex(), name)}
               : plain;
  }
  const auto binary = read_binary(File::open(taken.held_at));
  if (!binary || binary->bits != 64 || (role == RuntimeRole::library && !binary->is_library)) {
    return std::nullopt;
  }
  return Place{binary->arch + (binary->format == BinaryFormat::pe ? " windows" : " linux"),
               role == RuntimeRole::ptxas ? "bin/" + lower(name)
                                          : "lib/" + runtime_library_name(name, *binary)};
}

void RuntimeTree::offer(RuntimeRole role, const std::string& origin, ByteStream& content) {
  Taken taken = hold(origin, content);
  const auto place = place_of(role, taken);
  const auto rival = place ? m_taken.find(*place) : m_taken.end();
  if (!place || (rival != m_taken.end() &&
                 version_in_name(rival->second.origin) >= version_in_name(origin))) {
    discard(taken.held_at);
    return;
  }
  if (rival != m_taken.end()) {
    discard(rival->second.held_at);
  }
  m_taken.insert_or_assign(*place, std::move(taken));
  if (m_taken.size() > most_files) {
    fail(ErrorKind::usage, "it holds more than the limit of {} files for a runtime", most_files);
  }
}

bool RuntimeTree::is_empty() const {
  return m_taken.size() == m_licences.size();
}

/// A toolkit may also hold libraries for cross-compiling.
std::string RuntimeTree::main_machine() const {
  std::map<std::string, std::uint64_t> bytes{{"", 0}};
  for (const auto& [place, taken] : m_taken) {
    bytes[place.first] += place.first.empty() ? 0 : taken.file.size;
  }
  return std::ranges::max_element(bytes, {}, [](const auto& each) { return each.second; })->first;
}

GatheredRuntime RuntimeTree::finish() {
  GatheredRuntime runtime{m_folder};
  const std::string main = main_machine();
  for (auto& [place, taken] : m_taken) {
    const auto& [machine, path] = place;
    if (!machine.empty() && machine != main) {
      discard(taken.held_at);
      continue;
    }
    make_directories((m_folder / path).parent_path());
    move_path(taken.held_at, m_folder / path);
    taken.file.path = path;
    taken.file.executable = !machine.empty();
    if (taken.file.executable) {
      make_executable(m_folder / path);
    }
    runtime.origins[path] = printable(taken.origin);
    runtime.manifest.files.push_back(std::move(taken.file));
  }
  std::ranges::sort(runtime.manifest.files, {}, &ManifestFile::path);
  return runtime;
}

}  // namespace tfget::inline inspect
