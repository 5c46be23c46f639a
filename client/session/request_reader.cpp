#include "client/session/request_reader.hpp"

#include <algorithm>

#include "client/config/pyproject.hpp"
#include "client/fetch/checkout.hpp"
#include "client/resolve/plan_checks.hpp"
#include "client/sources/trees.hpp"
#include "registry/choose/built_from.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/files.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline session {
namespace {

bool names_file(std::string_view text) {
  const auto start = cut(cut(text, ";").first, "@").first;
  const auto ends = [&](std::string_view ending) {
    return trim(cut(start, "[").first).ends_with(ending);
  };
  return Url::has_scheme(text) || Path(start).has_parent_path() || text.starts_with('.') ||
         ends(".whl") || ends(".zip") || ends(".tar.gz") || ends(".7z") || ends(".7z.001") ||
         (is_file(text) &&
          (is_library_filename(text) || contains(text, ".tar") || ends(".tgz") || ends(".txz")));
}

/// Turns a file or an address, perhaps with `[extras]` after it, into a requirement with a URL.
Requirement read_spec(const std::string& line) {
  if (!names_file(line)) {
    return Requirement::parse(line);
  }
  // A URL may hold a semicolon, so there a marker needs a space after it.
  const auto [place, marker] = stamp_of(line)
                                   ? std::pair<std::string_view, std::string_view>(line, {})
                                   : cut(line, Url::has_scheme(line) ? "; " : ";");
  const std::string text(trim(place));
  const auto bracket = text.ends_with(']') && !stamp_of(text) ? text.rfind('[') : std::string::npos;
  Requirement requirement =
      Requirement::parse(bracket == std::string::npos ? "file" : "file" + text.substr(bracket));
  requirement.name.clear();
  if (!marker.empty()) {
    requirement.marker = Marker::parse(marker);
  }
  requirement.url = trim(text.substr(0, bracket));
  const std::string egg = fragment_value(cut(requirement.url, "#").second, "egg");
  // Old files have a version there too, as in demo-1.0 or demo==1.0.
  if (const auto named = Requirement::try_parse_published(egg); named && !contains(egg, ".")) {
    requirement.name = named->name;
    requirement.extras.insert(named->extras.begin(), named->extras.end());
  }
  return requirement;
}

/// They list a constraint's file only if something needs it.
void leave_file_to_sources(Requirement& constraint) {
  const std::string url = std::exchange(constraint.url, "");
  const Path file = percent_decode(url.substr(0, url.find_first_of("?#")));
  if (const auto wheel = WheelName::try_parse(file.filename().string())) {
    constraint.specifiers = Specifiers::parse("==" + wheel->version.str());
  }
}

void expect_wheel_or_library(const Build& build, const std::string& shown) {
  if (build.kind == ArtifactKind::runtime) {
    throw Error(ErrorKind::usage, fmt::format("{} is a runtime, not a wheel or a library", shown),
                "give it after --runtime, together with the build that needs it");
  }
  if (build.kind == ArtifactKind::interpreter) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is an interpreter, not a wheel or a library", shown),
                "publish it to a registry, and tfget will install it where that Python is needed");
  }
}

/// Without credentials.
std::string shown_location(const std::string& location) {
  const auto checkout = ProjectSource::of_checkout(location);
  return checkout ? checkout->str() : pip_location(location).shown();
}

bool names_directory(const std::string& location) {
  const auto url =
      ProjectSource::of_checkout(location) ? std::nullopt : std::optional(pip_location(location));
  return url && url->is_file() && is_folder(url->file_path());
}

Path project_file_of(const Candidate& project) {
  return is_source_directory(project) ? project.file.url.file_path() / "pyproject.toml" : Path();
}

/// Whether the project says where this dependency comes from.
bool is_located(const Requirement& need, const Candidate& project,
                const MarkerEnvironment& markers) {
  return !need.url.empty() ||
         (is_source_directory(project) &&
          Pyproject::read(project_file_of(project)).location_of(need.name, markers));
}

/// With the name of `extra` where it has the variable.
Marker marker_for_extra(const Marker& marker, const std::string& extra) {
  std::string text;
  for (std::string_view rest = marker.str(); !rest.empty();) {
    const char first = rest.front();
    const std::size_t end = first == '"' || first == '\'' ? rest.find(first, 1) + 1 : 1;
    if (consume(rest, "extra")) {
      text += "'" + extra + "'";
    } else {
      const std::string_view piece = rest.substr(0, end);
      const std::string_view inside = end > 1 ? piece.substr(1, end - 2) : "";
      text += is_project_name(inside) && normal_name(inside) == extra ? "'" + extra + "'"
                                                                      : std::string(piece);
      rest.remove_prefix(end);
    }
  }
  return Marker::parse(text);
}

/// What a project needs of others, with markers that no longer speak of its extras. One extra may
/// ask for another.
std::vector<Requirement> needs_with_extras(const Build& project, std::set<std::string> extras,
                                           const MarkerEnvironment& markers) {
  const auto stated = mapped(project.requires_dist, &Requirement::parse_published);
  for (std::size_t known = SIZE_MAX; known != extras.size();) {
    known = extras.size();
    for (const Requirement& need : stated) {
      if (need.name == project.name && need.applies(markers, extras)) {
        extras.insert(need.extras.begin(), need.extras.end());
      }
    }
  }
  std::vector<Requirement> needs;
  for (const Requirement& need : stated) {
    const bool is_of_extra = need.marker && !need.marker->extras().empty();
    for (const std::string& extra : is_of_extra ? extras : std::set<std::string>{""}) {
      if (need.name != project.name && (!is_of_extra || includes(need.marker->extras(), extra))) {
        needs.push_back(need);
        needs.back().marker = is_of_extra ? marker_for_extra(*need.marker, extra) : need.marker;
      }
    }
  }
  return needs;
}

/// For a location that `names_directory`.
Path directory_named_by(const std::string& location) {
  const Url url = pip_location(location);
  return normal_path(url.file_path() / fragment_value(url.fragment, "subdirectory"));
}

ProjectSource directory_source(const Path& directory, bool is_editable) {
  return {.kind = ProjectSource::Kind::directory,
          .url = Url::from_path(normal_path(directory)).str(),
          .is_editable = is_editable};
}

}  // namespace

std::optional<Path> project_directory_of(const SpecLine& line) {
  if (!line.project_file.empty()) {
    return normal_path(line.project_file).parent_path();
  }
  // A line that cannot be read is reported when its turn comes.
  const auto requirement = unless_error([&] { return read_spec(line.text); });
  if (!requirement || requirement->url.empty() || line.only_limits ||
      !unless_error([&] { return names_directory(requirement->url); }).value_or(false)) {
    return std::nullopt;
  }
  return directory_named_by(requirement->url);
}

void RequestReader::expect_unsigned_allowed(const std::string& shown) const {
  if (m_request->policy.require_signed) {
    throw Error(ErrorKind::no_fit,
                fmt::format("{} is not signed, and --require-signed was given", shown),
                "publish it to a registry, and install it from there");
  }
}

void RequestReader::add_runtime(const std::string& location) {
  const Url url = Url::from_location(location);
  expect_unsigned_allowed(url.shown());
  const CandidatePtr candidate = m_session->downloader().direct(url, std::nullopt);
  const Build& build = candidate->build;
  if (build.kind == ArtifactKind::library || build.kind == ArtifactKind::interpreter ||
      std::ranges::none_of(build.provides, is_runtime_library)) {
    fail(ErrorKind::usage,
         "{} is not a runtime: --runtime takes CUDA, cuDNN, NCCL, TensorRT or MKL", url.shown());
  }
  if (build.kind == ArtifactKind::wheel) {
    m_request->direct[family_key(build.name)] = candidate;
  }
  m_request->runtimes.push_back(candidate);
}

/// It is someone's to edit from then on, so it is never made again or removed.
ProjectSource RequestReader::editable_checkout(const ProjectSource& source,
                                               const std::string& name) {
  const TempDir draft(m_options->checkouts);
  m_session->reporter().note("fetching " + source.str());
  const std::string commit =
      check_out(source, draft.path() / "source", m_session->fetcher().settings());
  const std::string_view repository = cut(base_name(source.url), ".git").first;
  // The first has the name that pip would give it.
  Path home = m_options->checkouts / (name.empty() ? percent_encode(repository) : name);
  const Path mark = ".git/tfget-commit";
  if (stamp_of(home) && !(is_file(home / mark) && read_text(home / mark) == commit)) {
    home += "-" + commit.substr(0, 12);
  }
  if (!stamp_of(home)) {
    write_file(draft.path() / "source" / mark, commit, FileMode::plain, Durability::casual);
    move_path(draft.path() / "source", home);
  }
  const Path project = normal_path(home / source.subdirectory);
  if (!is_within(project, home)) {
    fail(ErrorKind::usage, "the subdirectory {} is outside the project",
         quoted_input(source.subdirectory));
  }
  return directory_source(project, true);
}

CandidatePtr RequestReader::fetch(const Requirement& requirement, bool is_editable,
                                  const std::optional<Digest>& sha256) {
  std::optional<ProjectSource> source = ProjectSource::of_checkout(requirement.url);
  if (source && is_editable && !m_options->checkouts.empty()) {
    source = editable_checkout(*source, requirement.name);
  } else if (names_directory(requirement.url)) {
    source = directory_source(directory_named_by(requirement.url), is_editable);
  } else if (!source && is_editable) {
    fail(ErrorKind::usage, "-e takes a project's directory or a git+ URL, and {} is neither",
         shown_location(requirement.url));
  }
  if (source && sha256) {
    fail(ErrorKind::usage, "--sha256 is for a file, and {} is not a file", source->str());
  }
  Downloader& downloader = m_session->downloader();
  CandidatePtr candidate = source ? shared(candidate_from(*source, requirement.name, std::nullopt))
                                  : downloader.direct(pip_location(requirement.url), sha256);
  if (!candidate->source) {
    return candidate;
  }
  Candidate named = *candidate;
  named.build.name = requirement.name;
  return downloader.described(shared(std::move(named)), *m_context);
}

std::optional<Requirement> RequestReader::in_mirrors(const Requirement& requirement) {
  const auto checkout = ProjectSource::of_checkout(requirement.url);
  const Url url = checkout ? Url() : pip_location(requirement.url);
  if (!checkout && (url.is_file() || url.filename().ends_with(".whl"))) {
    return std::nullopt;
  }
  const std::string wanted =
      checkout
          .value_or(ProjectSource{.url = url.str(),
                                  .subdirectory = fragment_value(url.fragment, "subdirectory")})
          .str();
  for (const auto& tree : m_session->sources().registries()) {
    for (const std::string& project :
         is_administrators(*tree) ? tree->projects() : decltype(tree->projects())()) {
      for (const CandidatePtr& built : requirement.name.empty() || requirement.name == project
                                           ? m_session->sources().candidates(project)
                                           : std::vector<CandidatePtr>()) {
        const Evidence* origin = find_by(built->build.evidence, built_from_fact, &Evidence::fact);
        if (built->is_of_index() && origin != nullptr && origin->file == wanted) {
          return Requirement{project, requirement.extras,
                             Specifiers::parse("==" + built->build.version.str())};
        }
      }
    }
  }
  return std::nullopt;
}

void RequestReader::add_dependencies_alone(const CandidatePtr& project,
                                           std::set<std::string> extras, const std::string& place) {
  const Build& build = project->build;
  if (!project->dependencies_known ||
      (project->compiles_extension() && build.requires_dist.empty())) {
    throw Error(ErrorKind::usage,
                fmt::format("the dependencies of {} are not known until it is built", build.name),
                "install the project itself");
  }
  const std::set<std::string> offered = extras_of(*project);
  for (const std::string& extra : words(join(m_options->extras, ","), ", ")) {
    if (!offered.contains(*extras.insert(normal_name(extra)).first)) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} has no extra {}", build.name, quoted_input(extra)),
                  offered.empty() ? "it has none"
                                  : "it has " + join_briefly({offered.begin(), offered.end()}));
    }
  }
  if (!build.requires_python.empty()) {
    m_request->requires_python =
        Specifiers::try_parse_published(build.requires_python).value_or(Specifiers());
    m_request->python_limited_by = place.empty() ? build.name : place;
  }
  for (Requirement& need : needs_with_extras(build, extras, *m_markers)) {
    if (!is_located(need, *project, *m_markers)) {
      m_request->requirements.push_back(std::move(need));
    }
  }
  m_waiting.emplace_back(project, std::move(extras));
}

void RequestReader::follow_projects() {
  while (!m_waiting.empty()) {
    const auto [project, extras] = m_waiting.back();
    m_waiting.pop_back();
    for (const Requirement& need : needs_with_extras(project->build, extras, *m_markers)) {
      if (is_located(need, *project, *m_markers) && need.applies(*m_markers) &&
          m_followed.insert(need.str()).second) {
        in_context(project->build.name, [&, &from = *project] {
          add({.text = need.str(),
               .place = from.build.name,
               .project_file = project_file_of(from)});
        });
      }
    }
  }
}

std::optional<Requirement> RequestReader::add_named(Requirement requirement, const SpecLine& line,
                                                    const std::optional<Digest>& sha256) {
  const std::string shown = shown_location(requirement.url);
  const bool is_tree =
      ProjectSource::of_checkout(requirement.url) || names_directory(requirement.url);
  if (m_options->leaves_out_sources && is_tree && !line.only_dependencies) {
    m_session->reporter().warn(fmt::format(
        "{}: {} is left out, since it is a source directory or a Git checkout", line.place, shown));
    return std::nullopt;
  }
  if (auto mirrored = sha256 ? std::nullopt : in_mirrors(requirement)) {
    return mirrored;
  }
  const bool only_dependencies =
      line.only_dependencies || (m_options->only_dependencies && names_directory(requirement.url));
  if (!only_dependencies) {
    expect_unsigned_allowed(shown);
  }
  CandidatePtr& candidate =
      m_fetched[fmt::format("{} {}", is_tree ? shown : requirement.url, line.is_editable)];
  candidate = candidate ? candidate : fetch(requirement, line.is_editable, sha256);
  const Build& build = candidate->build;
  expect_wheel_or_library(build, shown);
  if (!requirement.name.empty() && family_key(requirement.name) != family_key(build.name) &&
      !contains(requirement.url, "egg=")) {
    fail(ErrorKind::usage, "{} contains {}, not {}", shown, build.name, requirement.name);
  }
  if (only_dependencies) {
    add_dependencies_alone(candidate, std::move(requirement.extras), line.place);
    return std::nullopt;
  }
  CandidatePtr& named = m_request->direct[family_key(build.name)];
  // What the user names stands before what a project of theirs does.
  const bool is_followed = m_followed.contains(line.text);
  if (named && named->build.name == build.name && named->file.sha256 != candidate->file.sha256 &&
      !is_followed) {
    fail(ErrorKind::usage, "two different files were given for {}", build.name);
  }
  if (!named || !stands_for(named->build, build.name)) {
    named = candidate;
  }
  if (candidate->source) {
    m_waiting.emplace_back(candidate, requirement.extras);
  }
  return Requirement{
      build.name, requirement.extras,
      named->source || is_followed ? Specifiers() : Specifiers::parse("==" + build.version.str())};
}

/// A name that is conda's alone may be anyone's on an index, so it takes a project with a history.
bool RequestReader::is_on_index(const Requirement& condas) {
  constexpr std::size_t fewest_releases = 3;
  const std::vector<CandidatePtr> files = m_session->sources().candidates(condas.name);
  const auto versions =
      to_set(mapped(files, [](const CandidatePtr& file) { return file->build.version; }));
  return m_session->sources().holder_of(condas.name) != nullptr ||
         versions.size() >= fewest_releases ||
         (!condas.specifiers.empty() && std::ranges::any_of(versions, [&](const Version& each) {
           return condas.specifiers.contains(each);
         }));
}

void RequestReader::add(const SpecLine& line, const std::optional<Digest>& sha256) {
  std::optional<Requirement> requirement = read_spec(line.text);
  SpecLine located = line;
  if (const auto place =
          line.project_file.empty()
              ? std::nullopt
              : Pyproject::read(line.project_file).location_of(requirement->name, *m_markers)) {
    requirement->url = place->text;
    located.is_editable = place->is_editable;
  }
  if (line.is_condas && !is_on_index(*requirement)) {
    m_session->reporter().warn(
        fmt::format("{}: conda's {} is left out, since no index has such a project", line.place,
                    requirement->name));
    return;
  }
  if (line.only_limits && !requirement->name.empty()) {
    leave_file_to_sources(*requirement);
  } else if (!requirement->url.empty()) {
    requirement =
        requirement->applies(*m_markers) ? add_named(*requirement, located, sha256) : std::nullopt;
  } else if (sha256) {
    m_request->hashes[family_key(requirement->name)].sha256 = {*sha256};
  }
  if (!requirement) {
    return;
  }
  if (!line.hashes.empty() || !line.other_hashes.empty()) {
    AllowedHashes& allowed = m_request->hashes[family_key(requirement->name)];
    allowed.sha256.insert(line.hashes.begin(), line.hashes.end());
    allowed.others.insert(line.other_hashes.begin(), line.other_hashes.end());
  }
  (line.only_limits ? m_request->constraints : m_request->requirements)
      .push_back(std::move(*requirement));
}

}  // namespace tfget::inline session
