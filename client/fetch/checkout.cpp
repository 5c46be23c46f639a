#include "client/fetch/checkout.hpp"

#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline fetch {
namespace {

class Git {
 public:
  Git(const ProjectSource& source, Path clone) : m_source(&source), m_clone(std::move(clone)) {
    const auto program = find_program("git");
    if (!program) {
      throw Error(ErrorKind::failure,
                  fmt::format("fetching {} needs Git, which is not on PATH", source.str()),
                  "install Git");
    }
    m_program = program->string();
  }

  ProcessResult run(Strings arguments) const {
    if (arguments.front() != "clone") {
      arguments.insert(arguments.begin(), {"-C", m_clone.string()});
    }
    arguments.insert(arguments.begin(), m_program);
    // Its credential helpers log in with what the user's variables hold.
    Command command{.arguments = std::move(arguments),
                    .environment = {{"GIT_TERMINAL_PROMPT", "0"},
                                    {"GIT_DIR", std::nullopt},
                                    {"GIT_INDEX_FILE", std::nullopt},
                                    {"GIT_WORK_TREE", std::nullopt}},
                    .time_limit_seconds = 3600,
                    .owns_secret = [](auto&&...) { return true; }};
    // It has no terminal, so a question of SSH's would wait for ever.
    command.environment["SSH_ASKPASS_REQUIRE"] = "force";
    command.environment["SSH_ASKPASS"] = environment_variable("SSH_ASKPASS").value_or("false");
    return run_process(command);
  }

  void must(Strings arguments) const {
    if (const ProcessResult result = run(std::move(arguments)); !result.succeeded()) {
      throw Error(ErrorKind::unreachable,
                  fmt::format("cannot fetch {}: git {}", m_source->str(), result.ending()), "",
                  result.last_lines(5));
    }
  }

  /// Empty if there is none of that name.
  std::string commit_called(const std::string& name) const {
    return std::string(trim(run({"rev-parse", "--verify", "--quiet", name + "^{commit}"}).output));
  }

 private:
  const ProjectSource* m_source;
  Path m_clone;
  std::string m_program;
};

/// Plain HTTP and Git's own protocol show nothing of who answered.
void expect_safe_route(const ProjectSource& source, const std::string& wanted,
                       const NetworkSettings& network) {
  if (const auto [scheme, rest] = cut(source.url, "://"); scheme == "http" || scheme == "git") {
    const Url url = Url::parse(fmt::format("http://{}", rest));
    if ((!is_commit_hash(wanted) && !network.may_read_index(url)) ||
        (!url.credentials.empty() && !network.may_send_secret(url))) {
      throw untrusted_host("fetch a checkout from", url);
    }
  }
}

std::string find_commit(const Git& git, const ProjectSource& source, const std::string& wanted) {
  if (wanted.empty()) {
    return git.commit_called("HEAD");
  }
  for (const std::string& name : is_commit_hash(wanted)
                                     ? Strings{wanted}
                                     : Strings{"refs/remotes/origin/" + wanted, wanted}) {
    if (std::string commit = git.commit_called(name); !commit.empty()) {
      return commit;
    }
  }
  // Such as a pull request's, which a clone leaves out.
  return git.run({"fetch", "--quiet", "--", source.url, wanted}).succeeded()
             ? git.commit_called("FETCH_HEAD")
             : "";
}

/// The project's own code is about to run there. A submodule's address may be made from the
/// clone's.
void forget_login(const ProjectSource& source, const Path& clone) {
  const std::string_view login = cut(cut(cut(source.url, "://").second, "/").first, "@").first;
  if (source.url == source.recorded_url()) {
    return;
  }
  const auto is_bulk = [](const Path& folder) { return folder.filename() == "objects"; };
  for (const Path& file : files_under(clone / ".git", is_bulk)) {
    if (file.filename() == "config" || file.filename() == "FETCH_HEAD") {
      write_file(file,
                 replace_all(read_file(file, limits::text_file), fmt::format("//{}@", login), "//"),
                 FileMode::plain, Durability::casual);
    }
  }
}

}  // namespace

bool is_commit_hash(const std::string& revision) {
  return revision.size() >= 40 &&
         revision.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string check_out(const ProjectSource& source, const Path& into,
                      const NetworkSettings& network) {
  const std::string& wanted = source.commit.empty() ? source.revision : source.commit;
  if (wanted.starts_with('-')) {
    fail(ErrorKind::usage, "{} is not the name of a branch, a tag or a commit",
         quoted_input(wanted));
  }
  expect_safe_route(source, wanted, network);
  const Git git(source, into);
  git.must({"clone", "--quiet", "--no-checkout", "--filter=blob:none", "--origin=origin", "--",
            source.url, into.string()});
  std::string commit = find_commit(git, source, wanted);
  if (commit.empty() || (is_commit_hash(wanted) && commit != wanted && !source.commit.empty())) {
    fail(ErrorKind::usage, "{} has no branch, tag or commit {}", source.recorded_url(),
         quoted_input(wanted.empty() ? "HEAD" : wanted));
  }
  git.must({"checkout", "--quiet", "--detach", commit});
  if (stamp_of(into / ".gitmodules")) {
    git.must({"submodule", "update", "--quiet", "--init", "--recursive"});
  }
  forget_login(source, into);
  return commit;
}

std::optional<ProjectSource> origin_of_clone(const Path& directory) {
  ProjectSource source{.kind = ProjectSource::Kind::git};
  if (!find_program("git")) {
    return std::nullopt;
  }
  const Git git(source, directory);
  const ProcessResult origin = git.run({"config", "--get", "remote.origin.url"});
  const ProcessResult inside = git.run({"rev-parse", "--show-prefix"});
  if (!origin.succeeded() || !inside.succeeded()) {
    return std::nullopt;
  }
  source.url = trim(origin.output);
  if (Path(source.url).is_absolute()) {
    source.url = Url::from_path(source.url).str();
  } else if (const auto [host, path] = cut(source.url, ":"); !path.starts_with("//")) {
    source.url = path.empty() ? "" : fmt::format("ssh://{}/{}", host, path);
  }
  source.subdirectory = join(words(trim(inside.output), "/"), "/");
  source.commit = git.commit_called("HEAD");
  return source.url.empty() || source.commit.empty() ? std::nullopt : std::optional(source);
}

}  // namespace tfget::inline fetch
