#include "registry/server/api/importing.hpp"

#include <algorithm>

#include "registry/choose/report.hpp"
#include "registry/inspect/artifact_name.hpp"
#include "registry/inspect/inspect.hpp"
#include "registry/net/response.hpp"
#include "registry/read/api_codes.hpp"
#include "registry/read/python_index.hpp"
#include "registry/read/shared_files.hpp"
#include "registry/server/core/inspection.hpp"
#include "registry/server/core/permit.hpp"
#include "registry/server/simple/hiding.hpp"
#include "registry/server/simple/routes.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t imports_at_once = 4;
/// More is a public index, which is passed on and not copied.
constexpr std::size_t most_imported_projects = 20'000;

struct Importing {
  IndexFile file;
  /// The project on whose page an index lists it; empty for any other source.
  std::string project;
  ImportedFile result;
  /// Set once it is fetched and inspected.
  std::optional<Statement> statement;
  Path folder;

  Path path() const { return folder / "file" / file.filename; }
  bool is_waiting() const { return result.status == ImportedFile::Status::wanted; }
  void refuse(const Error& error) {
    result.status = ImportedFile::Status::refused;
    result.note = error.what() + (error.hint().empty() ? "" : "; " + error.hint());
    // It may go in at the next try, when there is no need to fetch it again.
    folder =
        error.code() == hides_upstream_code || error.code() == over_quota_code ? Path() : folder;
  }
};

bool is_asked_for(const IndexFile& file, const std::vector<Requirement>& specs) {
  return specs.empty() || std::ranges::any_of(specs, [&](const Requirement& spec) {
           const NameGuess guess = guess_library_name(file.filename);
           const auto version =
               may_belong_to(file, spec.name) ? version_in(file.filename, spec.name) : std::nullopt;
           const auto wheel = WheelName::try_parse(file.filename);
           return wheel || version
                      ? (!wheel || wheel->name == spec.name) && version &&
                            spec.specifiers.contains(*version)
                      : guess.name == spec.name &&
                            (!guess.version || spec.specifiers.contains(*guess.version));
         });
}

std::vector<Importing> files_of_projects(Fetcher& fetcher, const SharedFiles& source,
                                         const std::set<std::string>& names) {
  const Strings projects(names.begin(), names.end());
  std::vector<std::vector<IndexFile>> pages(projects.size());
  parallel_for(
      projects.size(),
      [&](std::size_t index) {
        pages[index] = read_project(fetcher, source.index.value(), projects[index]).files;
        if (!source.own_path.empty()) {
          add_devpi_times(fetcher, *source.index, projects[index], pages[index]);
        }
      },
      imports_at_once);
  std::vector<Importing> found;
  for (std::size_t index = 0; index < projects.size(); ++index) {
    for (IndexFile& file : pages[index]) {
      if (contains(percent_decode(file.url.path), percent_decode(source.own_path))) {
        found.push_back({std::move(file), projects[index]});
      }
    }
  }
  return found;
}

std::vector<Importing> list_source(const ImportOptions& options, Fetcher& fetcher) {
  const Url& url = options.source;
  const auto asked = to_set(mapped(options.specs, &Requirement::name));
  // A large index's root is not worth reading, and some indexes have none.
  if (!asked.empty() && !url.is_file() && url.as_folder().path.ends_with("/simple/")) {
    return files_of_projects(fetcher, {.index = url}, asked);
  }
  const auto source = read_shared(fetcher, url);
  if (!asked.empty() && !url.is_file() && (!source || (source->files.empty() && !source->index))) {
    return files_of_projects(fetcher, {.index = url}, asked);
  }
  if (!source) {
    throw Error(ErrorKind::usage, fmt::format("there is nothing at {}", url.shown()),
                "name an index, a page of links, a listing of releases or a directory; if an index "
                "does not list its projects, name the ones to import");
  }
  if (!source->index) {
    return mapped(source->files, [](const IndexFile& file) { return Importing{file}; });
  }
  if (!source->bases.empty()) {
    fetcher.reporter().note(
        fmt::format("note: what this index inherits from {} is left out; import each such index "
                    "too, or serve it as an upstream",
                    first_few_of(source->bases)));
  }
  if (asked.empty() && source->projects.size() > most_imported_projects) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} has more than the limit of {} projects", url.shown(),
                    most_imported_projects),
        "name the projects to import, or proxy the index with `tfget registry serve --upstream`");
  }
  return files_of_projects(
      fetcher, *source,
      asked.empty() ? to_set(mapped(filtered(source->projects, is_project_name), normal_name))
                    : asked);
}

/// Fetches and inspects files in the registry's state folder, where a later run finds them.
class ImportStage {
 public:
  ImportStage(Registry& registry, const ImportOptions& options, Fetcher& fetcher)
      : m_registry(&registry),
        m_options(&options),
        m_fetcher(&fetcher),
        m_root(import_root(registry.state_folder())) {}

  /// Whether the registry has something to say of its digest, so that it need not be fetched.
  bool is_settled(Importing& each) {
    const std::scoped_lock lock(m_mutex);
    const auto& sha256 = each.result.sha256;
    if (const auto deletion = sha256 ? m_registry->catalog().deletion_of(*sha256) : std::nullopt) {
      each.refuse({ErrorKind::usage, "it " + deletion->text()});
    } else if (sha256 && !m_registry->catalog().find_builds(sha256->hex()).empty()) {
      each.result.status = ImportedFile::Status::present;
    }
    return !each.is_waiting();
  }

  void bring(Importing& each) {
    try {
      check_archive_path(each.file.filename);
      if (contains(each.file.filename, "/") || each.file.filename.size() > 240) {
        fail(ErrorKind::usage, "its name is not a valid file name");
      }
      if (fetch(each)) {
        inspect(each);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage && error.kind() != ErrorKind::integrity &&
          error.code() != missing_code) {
        throw error.kind() == ErrorKind::interrupted
            ? error
            : Error(error.kind(), fmt::format("nothing was imported: {}", error.what()),
                    error.hint().empty()
                        ? "run the same command again, and it goes on with what it has fetched"
                        : error.hint(),
                    error.details());
      }
      each.refuse(error);
    }
  }

  void clear(const Importing& each) const {
    if (!each.folder.empty()) {
      discard(each.folder);
      discard(pointer_of(each));
    }
  }

 private:
  /// Says which digest a file that is listed without one turned out to have.
  Path pointer_of(const Importing& each, std::string_view ending = ".sha256") const {
    return m_root / Digest::of(fmt::format("{} {}", each.result.origin, each.file.size.value_or(0)))
                        .hex()
                        .append(ending);
  }

  /// False if there is no more to do.
  bool fetch(Importing& each) {
    const IndexFile& file = each.file;
    auto& sha256 = each.result.sha256;
    if (!sha256 && file.url.is_file()) {
      sha256 = digest_of(File::open(file.url.file_path()));
    } else if (!sha256 && is_file(pointer_of(each))) {
      sha256 = Digest::try_parse(read_text(pointer_of(each)));
      sha256 = sha256 && is_folder(m_root / sha256->hex()) ? sha256 : std::nullopt;
    }
    if (is_settled(each) || (sha256 && !claim(each))) {
      return false;
    }
    if (sha256 && is_file(each.path())) {
      return true;
    }
    const Path partial = pointer_of(each, ".part");
    const bool was_known = sha256.has_value();
    if (!was_known) {
      discard(partial);
    }
    sha256 = m_fetcher->download(
        {file.url, file.filename, sha256, file.size, {}, file.hashes, true}, partial);
    if (!was_known && (is_settled(each) || !claim(each))) {
      discard(partial);
      return false;
    }
    make_directories(each.path().parent_path());
    File::append_to(partial).sync();
    move_path(partial, each.path());
    write_file(pointer_of(each), sha256->hex(), FileMode::plain, Durability::casual);
    return true;
  }

  /// A source may list the same bytes twice.
  bool claim(Importing& each) {
    const std::scoped_lock lock(m_mutex);
    const Digest& sha256 = each.result.sha256.value();
    const auto [first, is_new] = m_claimed.emplace(sha256, each.file.filename);
    if (is_new) {
      each.folder = m_root / sha256.hex();
    } else {
      each.result.status = ImportedFile::Status::present;
      each.result.note = "it has the same bytes as " + first->second;
    }
    return is_new;
  }

  Json read_file_of(const Importing& each) {
    const Permit permit(m_inspecting);
    Inspection found = inspect_apart(each.path(), {}, {});
    Statement& statement = found.statement;
    statement.build.leaks.clear();
    if (found.is_worth_packing && m_options->makes_packs) {
      discard(each.folder / "pack");
      statement.pack = pack_apart(each.path(), each.folder / "pack");
    }
    write_file(each.folder / "manifest", found.manifest);
    return Json::object({{"filename", statement.filename},
                         {"file", statement.artifact.to_json()},
                         {"manifest", statement.manifest.to_json()},
                         {"pack", statement.pack ? statement.pack->to_json() : Json()},
                         {"build", statement.build.to_json()},
                         {"secrets", found.secrets}});
  }

  void inspect(Importing& each) {
    const Path kept = each.folder / "inspection.json";
    if (!is_file(kept)) {
      write_file(kept, read_file_of(each).dump());
    }
    const Json document = read_json(kept, limits::metadata_file);
    const JsonView json = document.view();
    Statement statement{.filename = json["filename"].str(),
                        .artifact = BlobId::from_json(json["file"]),
                        .manifest = BlobId::from_json(json["manifest"]),
                        .build = Build::from_json(json["build"])};
    statement.pack =
        json["pack"].is_null() ? std::nullopt : std::optional(BlobId::from_json(json["pack"]));
    expect_digest(each.file.filename, each.result.sha256.value(), statement.artifact.sha256);
    const Build& build = statement.build;
    if (!each.project.empty() && (build.name != each.project || !build.tag.needs_python())) {
      fail(ErrorKind::usage,
           "it is listed for {}, but is not a wheel or source archive of that project",
           each.project);
    }
    if (build.unknown.contains("version")) {
      throw Error(ErrorKind::usage, "nothing in it says which version it is",
                  "use `tfget publish` with --name and --version");
    }
    each.result.size = statement.artifact.size;
    each.result.note = join_briefly(json["secrets"].strings());
    if (!each.result.note.empty() && !m_options->allows_secrets) {
      throw Error(ErrorKind::usage, each.result.note,
                  "add --allow-secrets if every user of the registry may read that");
    }
    each.statement = std::move(statement);
  }

  Registry* m_registry;
  const ImportOptions* m_options;
  Fetcher* m_fetcher;
  Path m_root;
  std::mutex m_mutex;
  std::map<Digest, std::string> m_claimed;
  std::counting_semaphore<> m_inspecting{2};
};

/// What each file is to be published with. Those that would take something from the upstream's
/// readers are refused.
std::vector<std::pair<Importing*, Overrides>> admit_files(Registry& registry,
                                                          std::vector<Importing>& files,
                                                          const ImportOptions& options,
                                                          Fetcher& fetcher) {
  std::map<std::string, std::vector<Importing*>> by_project;
  for (Importing& each : files) {
    if (each.is_waiting()) {
      by_project[each.statement.value().build.name].push_back(&each);
    }
  }
  Reporter silent;
  Service service(as_last_served(registry, fetcher.settings()), silent);
  UpstreamChain chain(service);
  std::vector<std::pair<Importing*, Overrides>> admitted;
  for (const auto& [project, own] : by_project) {
    Overrides overrides{.upstream = options.upstream};
    std::optional<Error> refusal;
    Strings notes;
    try {
      const auto team = mapped(own, [](const Importing* each) {
        return team_file_at(each->path(), each->statement.value());
      });
      notes = settle_upstream_use(service, chain, project, team, overrides);
    } catch (const Error& error) {
      if (error.code() != hides_upstream_code) {
        throw;
      }
      refusal = error;
    }
    for (Importing* each : own) {
      overrides.origin = {each->result.origin, !each->project.empty(), each->file.uploaded,
                          each->file.yanked};
      try {
        if (refusal) {
          throw Error(*refusal);
        }
        expect_name_free(service, chain, each->statement.value(), overrides);
        admitted.emplace_back(each, overrides);
        // An index's files are listed as it listed them.
        extend(notes, overrides.origin.is_index
                          ? Strings()
                          : index_warnings(service, each->statement.value().build));
        if (!each->result.note.empty()) {
          notes.push_back(each->result.note);
        }
        each->result.note = join(std::exchange(notes, {}), "; ");
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::usage) {
          throw;
        }
        each->refuse(error);
      }
    }
  }
  return admitted;
}

void list_files(Registry& registry, const std::vector<std::pair<Importing*, Overrides>>& admitted) {
  if (admitted.empty()) {
    return;
  }
  const PrivateKey key = registry.own_key(current_time());
  const auto submissions = mapped(admitted, [&](const auto& entry) {
    const Importing& each = *entry.first;
    return registry.submission_of(
        SignedStatement::sign(each.statement.value(), key), each.path(),
        [&each] { return read_file(each.folder / "manifest", limits::manifest); }, entry.second,
        each.folder / "pack");
  });
  const auto results = registry.publish_all(submissions, current_time());
  for (std::size_t index = 0; index < results.size(); ++index) {
    Importing& each = *admitted[index].first;
    if (const Error* refusal = std::get_if<Error>(&results[index])) {
      each.refuse(*refusal);
    } else {
      const bool is_new =
          std::get<Registry::Published>(results[index]).outcome == Registry::Outcome::added;
      each.result.status = is_new ? ImportedFile::Status::imported : ImportedFile::Status::present;
    }
  }
}

}  // namespace

std::string_view to_string(ImportedFile::Status status) {
  constexpr auto names =
      std::to_array<std::string_view>({"imported", "already there", "refused", "would be fetched"});
  return names.at(static_cast<std::size_t>(status));
}

std::vector<ImportedFile> import_files(Registry& registry, const ImportOptions& options,
                                       Fetcher& fetcher) {
  std::vector<Importing> files;
  std::set<std::string> seen;
  for (Importing& each : list_source(options, fetcher)) {
    if (is_asked_for(each.file, options.specs) && seen.insert(each.file.url.recorded()).second) {
      each.result = {each.file.filename, each.file.url.recorded(), each.file.sha256,
                     each.file.size};
      files.push_back(std::move(each));
    }
  }
  for (const Requirement& spec : options.specs) {
    if (std::ranges::none_of(
            files, [&](const Importing& each) { return is_asked_for(each.file, {spec}); })) {
      fail(ErrorKind::no_fit, "{} has no file of {}, so nothing was imported",
           options.source.shown(), spec.str());
    }
  }
  if (files.empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} lists no wheel, source archive or library", options.source.shown()),
        "name an index's /simple/ address, a page of links, a listing of releases or a directory");
  }

  ImportStage stage(registry, options, fetcher);
  if (options.dry_run) {
    std::ranges::for_each(files, std::bind_front(&ImportStage::is_settled, &stage));
    return mapped(files, &Importing::result);
  }
  const FileLock alone(import_root(registry.state_folder()) / "lock",
                       [&] { fetcher.reporter().note("waiting for another import"); });
  parallel_for(
      files.size(), [&](std::size_t index) { stage.bring(files[index]); }, imports_at_once);
  list_files(registry, admit_files(registry, files, options, fetcher));
  std::ranges::for_each(files, std::bind_front(&ImportStage::clear, &stage));
  return mapped(files, &Importing::result);
}

}  // namespace tfget::inline server
