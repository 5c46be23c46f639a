#include "client/session/choice.hpp"

#include <algorithm>

#include "client/config/pyproject.hpp"
#include "client/lock/lock.hpp"
#include "client/session/locked_request.hpp"
#include "client/session/request_reader.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline session {
namespace {

/// A bare date takes in the whole of that day, in UTC.
Time parse_cutoff(const std::string& text) {
  const auto time = parse_time(text);
  if (!time) {
    fail(ErrorKind::usage,
         "--exclude-newer takes a date such as 2019-02-25, or an RFC 3339 time, not {}",
         quoted_input(text));
  }
  return *time + (contains(text, ":") ? 0 : one_day - 1);
}

std::string fetch_requirements(const Url& url, const Config& config) {
  const auto document = config.fetcher().fetch(
      url, limits::text_file, {}, Fetcher::Forbidden::is_error, Fetcher::Vouched::by_route);
  if (!document) {
    fail(ErrorKind::unreachable, "there is no file at {}", url.shown());
  }
  return unmarked_text(document->bytes);
}

void add_projects_settings(RequirementsFile& file) {
  for (const SpecLine& line : file.specs) {
    if (const auto directory = project_directory_of(line)) {
      add_once(file.projects, *directory);
    }
  }
  for (const Path& directory : file.projects) {
    const Pyproject project = Pyproject::in(directory);
    const std::string place = (directory / "pyproject.toml").string();
    for (std::string& text : project.uv_list("constraint-dependencies")) {
      file.specs.push_back({.text = std::move(text), .place = place, .only_limits = true});
    }
    if (const Strings forced = project.uv_list("override-dependencies"); !forced.empty()) {
      file.warnings.push_back(
          fmt::format("{}: tfget does not support override-dependencies, and ignores {}", place,
                      join_briefly(forced)));
    }
  }
}

Policy policy_of(const ChoiceOptions& options, const RequirementsFile& file) {
  const ProjectSwitch& only_binary = file.limits.only_binary;
  const ProjectSwitch& only_final = file.limits.only_final;
  const std::optional<Time>& uploaded_prior_to = file.limits.uploaded_prior_to;
  Policy policy{
      .device = options.device.empty() ? Device::automatic : parse_device(options.device),
      .ignored = parse_causes(options.ignored),
      .require_signed = options.require_signed,
      .prereleases = options.prereleases || file.prereleases || only_final.off.contains(":all:"),
      .require_hashes = file.needs_hashes(),
      .only_binary = only_binary.on,
      .no_binary = only_binary.off,
      .runtimes = !options.no_runtime};
  if (!options.exclude_newer.empty()) {
    policy.exclude_newer = parse_cutoff(options.exclude_newer);
  }
  if (uploaded_prior_to) {
    policy.exclude_newer =
        std::min(*uploaded_prior_to - 1, policy.exclude_newer.value_or(INT64_MAX));
  }
  return policy;
}

/// A file's name is also a valid project's, which anyone may upload to an index.
void expect_requirement(const std::string& spec) {
  const std::string name = Path(spec).filename().string();
  if (is_standard_lock_name(name) || name == "uv.lock") {
    throw Error(ErrorKind::usage, fmt::format("{} is a lock file, not a requirement", spec),
                "give it after -r");
  }
  const Literals endings{".txt", ".in", ".toml", ".lock", ".yml", ".yaml", ".json"};
  if (is_project_file(name) || name == "environment.yml" ||
      (name.starts_with("requirements") && name.ends_with(".txt")) ||
      (includes(endings, Path(name).extension().string()) && is_file(spec))) {
    throw Error(ErrorKind::usage, fmt::format("{} is a file's name, not a requirement", spec),
                "give it after -r; for a project of that name, write - in place of the dot");
  }
}

}  // namespace

std::set<Cause> parse_causes(const Strings& names) {
  std::set<Cause> causes;
  for (const auto& name : words(join(names, ","), ", ")) {
    causes.insert(parse_cause(name));
  }
  return causes;
}

UserRequirements UserRequirements::read(ChoiceOptions options, const Config& config) {
  if (options.specs.empty() && options.editables.empty() && options.requirement_files.empty() &&
      options.groups.empty()) {
    throw Error(ErrorKind::usage, "nothing was asked for",
                "name a project, such as `tensorflow==2.15`, or give -r FILE");
  }
  const bool is_locked = std::ranges::any_of(options.requirement_files, is_lock_file);
  const TextFetcher fetch = [&](const Url& url) { return fetch_requirements(url, config); };
  RequirementsFile file;
  file.obey(config.pip_settings(), fetch);
  for (const auto& spec : options.specs) {
    expect_requirement(spec);
    file.specs.push_back({spec});
  }
  for (const auto& text : options.editables) {
    file.specs.push_back(SpecLine::editable(text));
  }
  Path project_file = "pyproject.toml";
  for (const auto& path : is_locked ? Strings() : options.requirement_files) {
    file.read(path, fetch);
    project_file =
        is_project_file(path) ? Path(path).parent_path() / "pyproject.toml" : project_file;
  }
  for (const auto& group : is_locked ? Strings() : words(join(options.groups, ","), ",")) {
    file.read_group(group, project_file);
  }
  if (!is_locked && !options.extras.empty() && !options.only_dependencies &&
      !includes(file.specs, true, &SpecLine::only_dependencies)) {
    throw Error(ErrorKind::usage, "--extra needs a lock file or a pyproject.toml after -r",
                "a project's extra is written NAME[EXTRA] or .[EXTRA]");
  }
  for (const auto& path : options.constraint_files) {
    file.read(path, fetch, true);
  }
  add_projects_settings(file);
  for (const auto& warning : file.warnings) {
    config.reporter().warn(warning);
  }
  return {std::move(options), std::move(file)};
}

void UserRequirements::note_settings(const Config& config) const {
  if (!file.limiting_settings.empty()) {
    config.reporter().note("note: obeying " + join_briefly(file.limiting_settings));
  }
  if (const std::string off = config.index_settings({.indexes = file.indexes}, {}).no_index;
      !off.empty() && !config.options.index_url.empty()) {
    config.reporter().warn("--index-url is ignored because of " + off);
  }
}

Request UserRequirements::request(Session& session, const MarkerEnvironment& markers,
                                  const BuildContext& context) const {
  const std::shared_ptr<LockedChoices> lock = lock_named_by(options, session, markers);
  Request request{.policy = policy_of(options, file),
                  .build = options.build.empty() ? "" : parse_digest_prefix(options.build),
                  .no_dependencies = options.no_dependencies || file.no_dependencies || lock,
                  .requires_python = Specifiers::parse(file.requires_python),
                  .python_limited_by = file.python_limited_by,
                  .lock_file = lock};
  request.policy.require_hashes = request.policy.require_hashes && !lock;  // A lock has them all.
  for (const std::string& name : file.limits.only_final.off) {
    if (is_project_name(name)) {
      request.constraints.push_back(Requirement::parse(name + ">=0.dev0"));  // Admits pre-releases.
    }
  }
  if (!options.sha256.empty() && options.specs.size() != 1) {
    fail(ErrorKind::usage, "--sha256 goes with exactly one SPEC");
  }
  RequestReader reader(request, options, session, markers, context);
  for (const SpecLine& line : file.specs) {
    try {
      reader.add(line, line.place.empty() && !options.sha256.empty()
                           ? std::optional(Digest::parse(options.sha256))
                           : std::nullopt);
    } catch (const Error& error) {
      throw line.place.empty() ? error : error.within(line.place);
    }
  }
  reader.follow_projects();
  for (const auto& [key, candidate] : request.direct) {
    if (!candidate->is_sdist) {
      session.downloader().acquire(candidate, {}, request.hashes);
    }
  }
  for (const std::string& location : options.runtime_files) {
    reader.add_runtime(location);
  }
  return request;
}

}  // namespace tfget::inline session
