#include "registry/inspect/artifact.hpp"

#include <algorithm>
#include <mutex>

#include "registry/inspect/artifact_name.hpp"
#include "registry/inspect/binary/binary.hpp"
#include "registry/inspect/contents.hpp"
#include "registry/inspect/file_kind.hpp"
#include "registry/inspect/inspect.hpp"
#include "registry/inspect/leaks.hpp"
#include "registry/inspect/runtime/reading.hpp"
#include "registry/inspect/sdist.hpp"
#include "registry/inspect/standalone.hpp"
#include "registry/inspect/wrapping.hpp"
#include "schema/archive/library_archive.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline inspect {
namespace {

constexpr int deepest_nesting = 2;
constexpr std::size_t most_leaks_held = 10'000;

/// Gathers the leaks of files that are read on several threads.
class LeakCollector {
 public:
  /// `produce` passes the file's bytes to the sink that it is given.
  template <class Produce>
  void scan(const std::string& path, const Produce& produce) {
    LeakScanner scanner(path);
    produce([&](std::string_view piece) { scanner.update(piece); });
    const std::vector<Leak> found = scanner.finish();
    const std::scoped_lock lock(m_mutex);
    m_leaks.insert(m_leaks.end(), found.begin(), found.end());
    if (m_leaks.size() > most_leaks_held) {
      m_leaks = merge_leaks(m_leaks);
    }
  }
  std::vector<Leak> finish() const { return merge_leaks(m_leaks); }

 private:
  std::mutex m_mutex;
  std::vector<Leak> m_leaks;
};

bool holds_wheel(const Zip& zip) {
  return std::ranges::any_of(zip.entries(), [](const ZipEntry& entry) {
    return cut(entry.name, "/").first.ends_with(".dist-info");
  });
}

/// Inflates every entry, to look for leaks, but writes only those that an inspection reads.
Contents extract_inspected(const Zip& zip, const Path& folder, LeakCollector& leaks) {
  Contents contents{folder};
  std::vector<std::pair<const ZipEntry*, bool>> entries;
  for (const auto& entry : zip.entries()) {
    if (ContentFile file{entry.name, entry.size, entry.is_executable()}; !entry.is_folder()) {
      if (entries.emplace_back(&entry, is_inspected(file)).second) {
        make_directories((folder / entry.name).parent_path());
        contents.files.push_back(std::move(file));
      }
    }
  }
  std::ranges::sort(contents.files, {}, &ContentFile::path);
  // One stream cannot be shared between cores, so the largest starts first.
  std::ranges::sort(entries, std::greater(), [](const auto& each) { return each.first->size; });
  parallel_for(entries.size(), [&](std::size_t index) {
    const ZipEntry& entry = *entries[index].first;
    std::optional<File> file;
    if (entries[index].second) {
      file.emplace(File::create(folder / entry.name));
    }
    leaks.scan(entry.name, [&](const auto& scan) {
      zip.extract(entry, [&](std::string_view piece) {
        scan(piece);
        if (file) {
          file->write(piece);
        }
      });
    });
    if (file) {
      file->close();
    }
  });
  return contents;
}

/// Installers take a source archive's project, version and format from its name.
std::string true_sdist_name(const std::string& given, const Metadata& metadata,
                            const ByteSource& source) {
  const std::string start = source.read_start(3);
  const char* ending = start.starts_with("PK") ? ".zip" : (start == "BZh" ? ".tar.bz2" : ".tar.gz");
  if (!start.starts_with("PK") && start != "BZh" && !start.starts_with("\x1f\x8b")) {
    fail(ErrorKind::usage, "an sdist must be a .tar.gz, a .tar.bz2 or a .zip");
  }
  const std::string tail = fmt::format("-{}{}", metadata.version.str(), ending);
  std::string_view stem = given;
  return consume_end(stem, tail) && normal_name(stem) == metadata.name
             ? given
             : replace_all(metadata.name, "-", "_") + tail;
}

void check_hints(const ArtifactHints& hints, const Metadata& metadata) {
  if ((!hints.name.empty() && normal_name(hints.name) != metadata.name) ||
      (!hints.version.empty() && Version::parse(hints.version) != metadata.version)) {
    throw Error(ErrorKind::usage,
                fmt::format("it is a wheel of {}, not of {}", metadata.title(),
                            quoted_input(trim(hints.name + " " + hints.version))),
                "a wheel carries its own name and version, so give neither");
  }
}

}  // namespace

struct Artifact::State {
  std::string label;  ///< Names it in errors.
  std::optional<TempDir> scratch;
  Path file;
  std::string filename;
  std::optional<File> source;
  /// The name, version, tag and dependencies, and the evidence for any that were guessed.
  Build identity;
  ArtifactHints hints;

  std::optional<Wheel> wheel;
  /// For a library archive or a bare library, where its files are.
  Path folder;
  /// For a library archive.
  std::optional<Manifest> members;
  std::optional<GatheredRuntime> runtime;
  /// Any other part of an interpreter is a conda package, known only by its channel's word.
  bool is_standalone_python = false;

  Path new_folder(int number) {
    if (!scratch) {
      scratch.emplace(hints.scratch.empty() ? TempDir() : TempDir(hints.scratch));
    }
    Path path = scratch->path() / std::to_string(number);
    make_directories(path);
    return path;
  }

  void recognise(const Path& path, int depth) {
    file = path;
    filename = tidy_filename(path.filename().string());
    source.emplace(File::open(path));
    if (source->size() > limits::artifact) {
      fail(ErrorKind::usage, "it is larger than the limit of {}", human_size(limits::artifact));
    }
    const FileKind kind = kind_of(*source);
    if (kind == FileKind::zip && holds_wheel(Zip(*source))) {
      take_wheel();
      return;
    }
    if (depth == 1 && hints.may_be_sdist && kind != FileKind::binary && take_sdist()) {
      return;
    }
    if (take_runtime(kind, depth)) {
      return;
    }
    if (kind == FileKind::binary) {
      take_binary(depth);
    } else {
      folder = new_folder(depth);
      members = unpack_library_archive(*source, folder);
      if (take_standalone_python()) {
        return;
      }
      if (const auto inner = hints.kind ? std::nullopt : carried_member(*members)) {
        if (depth > deepest_nesting) {
          fail(ErrorKind::usage, "archives are nested more than {} deep", deepest_nesting);
        }
        label += ": " + quoted_input(*inner);
        members.reset();
        recognise(folder / *inner, depth + 1);
        return;
      }
      if (filename.ends_with(".whl")) {
        fail(ErrorKind::usage, "it is not a wheel: it has no .dist-info/METADATA");
      }
    }
    name_library();
  }

  bool take_sdist() {
    // A source archive that is named as a library is published as one.
    const auto info =
        hints.name.empty() && is_source_archive(file) ? read_pkg_info(*source) : std::nullopt;
    if (!info) {
      return false;
    }
    const Metadata metadata = Metadata::parse(*info);
    check_hints(hints, metadata);
    identity = {metadata.name,
                metadata.version,
                Tag::parse("py2.py3-none-any"),
                metadata.requires_python,
                metadata.requires_dist,
                ArtifactKind::sdist,
                metadata.licence};
    identity.inspector = inspector_version;
    filename = true_sdist_name(filename, metadata, *source);
    return true;
  }

  bool take_standalone_python() {
    auto python = standalone_python(members.value(), folder);
    if (python) {
      check_hints(hints, {python->name, python->version});
      identity = std::move(*python);
      is_standalone_python = true;
    }
    return is_standalone_python;
  }

  bool is_said_to_be_runtime() const {
    return hints.kind ? hints.kind == ArtifactKind::runtime
                      : normal_name(hints.name).starts_with(runtime_prefix);
  }

  bool take_runtime(FileKind kind, int depth) {
    if (hints.kind && !is_said_to_be_runtime() && kind != FileKind::installer) {
      return false;
    }
    const Assurance certainty = is_said_to_be_runtime() ? Assurance::sure : Assurance::unsure;
    folder = new_folder(depth);
    runtime = kind == FileKind::binary ? gather_runtime_binary(*source, filename, folder, certainty)
                                       : gather_runtime(*source, folder, certainty);
    if (!runtime) {
      discard(folder);
      return false;
    }
    members = runtime->manifest;
    identity.kind = ArtifactKind::runtime;
    return true;
  }

  void take_wheel() {
    const Metadata& metadata = wheel.emplace(*source).metadata();
    check_hints(hints, metadata);
    const WheelName name = true_wheel_name(filename, metadata, wheel->tag());
    filename = name.str();
    identity = {metadata.name, metadata.version, name.tag, metadata.requires_python,
                metadata.requires_dist};
  }

  void take_binary(int depth) {
    const auto binary = read_binary(*source);
    if (!binary) {
      fail(ErrorKind::usage,
           "it is not a shared library or a program; it may be an object file or a core dump");
    }
    if (binary->is_library && !is_library_filename(filename) && !filename.ends_with(".pyd")) {
      const char* ending = binary->format == BinaryFormat::pe ? ".dll" : ".so";
      filename =
          is_library_filename(binary->soname) ? tidy_filename(binary->soname) : filename + ending;
    }
    folder = file.parent_path();
    if (filename != file.filename()) {
      folder = new_folder(depth);
      copy_contents(file, folder / filename, FileMode::plain);
    }
  }

  void name_library() {
    if (is_said_to_be_runtime()) {
      fail(ErrorKind::usage,
           "it is not a runtime: it holds no 64-bit shared library of CUDA, cuDNN, NCCL, TensorRT "
           "or MKL");
    }
    identity.kind = hints.kind == ArtifactKind::interpreter ? *hints.kind : ArtifactKind::library;
    const NameGuess guess = guess_library_name(filename);
    identity.tag = {{"none"}, {"none"}, {"any"}};
    identity.name = !hints.name.empty() ? parse_project_name(hints.name)
                                        : (guess.name.empty() ? "library" : guess.name);
    identity.version = !hints.version.empty() ? Version::parse(hints.version)
                                              : guess.version.value_or(Version::parse("0"));
    if (hints.version.empty() && !guess.version) {
      identity.unknown.emplace("version");
    }
    if (hints.name.empty()) {
      identity.evidence.push_back({"name", filename, "", "guessed from the file's name"});
    }
    if (hints.version.empty() && guess.version) {
      identity.evidence.push_back({"version", filename, "", "guessed from the file's name"});
    }
  }

  Contents library_contents(LeakCollector& leaks) const {
    Contents contents{folder};
    if (members) {
      for (const auto& member : members->files) {
        contents.files.push_back({member.path, member.size, member.executable, member.link});
      }
    } else {
      contents.files.push_back({filename, source->size(), true});
    }
    parallel_for(contents.files.size(), [&](std::size_t index) {
      if (const ContentFile& member = contents.files[index]; member.link.empty()) {
        leaks.scan(member.path, [&](const auto& scan) {
          File::open(folder / member.path).stream(0, member.size, scan);
        });
      }
    });
    return contents;
  }

  Build inspect() const {
    if (runtime) {
      return inspect_runtime(*runtime, filename, hints);
    }
    if (identity.kind == ArtifactKind::sdist ||
        (identity.kind == ArtifactKind::interpreter && !is_standalone_python)) {
      return identity;
    }
    LeakCollector leaks;
    const TempDir extracted;
    Build build =
        inspect_contents(identity, wheel ? extract_inspected(wheel->zip(), extracted.path(), leaks)
                                         : library_contents(leaks));
    if (!wheel && build.tag.is_pure()) {
      fail(ErrorKind::usage, "it holds no wheel, and no library or program for Linux or Windows");
    }
    build.leaks = leaks.finish();
    return build;
  }

  Manifest manifest(Reporter& reporter) const {
    if (wheel) {
      Manifest described = wheel->manifest();
      if (const std::string warning = wheel->record_warning(described); !warning.empty()) {
        reporter.warn(warning);
      }
      return described;
    }
    return held_files();
  }

  /// Those of anything but a wheel, which are under `folder`.
  Manifest held_files() const {
    if (members) {
      return *members;
    }
    FileHasher hasher;
    source->stream_all([&](std::string_view piece) { hasher.update(piece); });
    return {{hasher.finish(filename, true)}};
  }

  Manifest unpack(const Path& target) const {
    if (wheel) {
      return wheel->unpack(target);
    }
    Manifest described = held_files();
    make_directories(target);
    for (const auto& member : described.files) {
      if (!member.link.empty()) {
        continue;
      }
      make_directories((target / member.path).parent_path());
      // A bare library is its owner's file, which may change.
      if (!members || !try_hard_link(folder / member.path, target / member.path)) {
        copy_contents(folder / member.path, target / member.path,
                      member.executable ? FileMode::executable : FileMode::plain);
      }
    }
    return described;
  }

  template <class Action>
  auto labelled(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      const bool ours = error.kind() == ErrorKind::usage || error.kind() == ErrorKind::integrity;
      throw ours ? error.within(label) : error;
    }
  }
};

Artifact::Artifact(std::unique_ptr<State> state) : m_state(std::move(state)) {}
Artifact::Artifact(Artifact&& other) noexcept = default;
Artifact::~Artifact() = default;

Artifact Artifact::open(const Path& path, const ArtifactHints& hints) {
  File::open(path);  // Its errors already name the path.
  auto state = std::make_unique<State>();
  state->label = printable(hints.label.empty() ? path.string() : hints.label);
  state->hints = hints;
  state->labelled([&] {
    Path whole = path;
    if (const auto parts = split_set_of(path); !parts.empty()) {
      whole = state->new_folder(0) / tidy_filename(path.stem().string());
      join_files(parts, whole);
    }
    state->recognise(whole, 1);
    if (hints.kind && hints.kind != state->identity.kind) {
      fail(ErrorKind::usage, "its kind is {}, not {}", to_string(state->identity.kind),
           to_string(*hints.kind));
    }
  });
  return Artifact(std::move(state));
}

const Path& Artifact::file() const {
  return m_state->file;
}

const std::string& Artifact::filename() const {
  return m_state->filename;
}

ArtifactKind Artifact::kind() const {
  return m_state->identity.kind;
}

Build Artifact::inspect() const {
  return m_state->labelled([&] { return m_state->inspect(); });
}

Manifest Artifact::manifest(Reporter& reporter) const {
  return m_state->labelled([&] { return m_state->manifest(reporter); });
}

Manifest Artifact::unpack(const Path& folder) const {
  return m_state->labelled([&] { return m_state->unpack(folder); });
}

}  // namespace tfget::inline inspect
