#include "client/verify/environment_checker.hpp"

#include <algorithm>

#include "client/env/records.hpp"
#include "client/env/staging.hpp"
#include "client/imports/bytecode.hpp"
#include "client/imports/shadows.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline verify {
namespace {

std::set<Digest> spares_of(const Receipt& receipt) {
  std::set<Digest> spares;
  for (const ManifestFile& file : receipt.generated) {
    if (file.path.ends_with(spare_name(file.sha256))) {
      spares.insert(file.sha256);
    }
  }
  return spares;
}

/// Under any extra and on any system, since an import does not ask.
bool may_import(const Installed& package, const Installed& other) {
  return std::ranges::any_of(package.metadata.requires_dist, [&](const std::string& text) {
    const auto requirement = Requirement::try_parse_published(text);
    return requirement && family_key(requirement->name) == family_key(other.metadata.name);
  });
}

bool runs_at_startup(const Installed& package) {
  return std::ranges::any_of(package.paths_in_site(), [](const std::string& path) {
    return (path.ends_with(".pth") && !contains(path, "/")) || path.starts_with("sitecustomize");
  });
}

}  // namespace

void add_false_bytecode(std::vector<Verification>& results, const std::vector<Strings>& sources,
                        const NumericVersion& version, const std::function<Command()>& python) {
  std::vector<CachedSource> files;
  std::vector<Verification*> owners;
  for (std::size_t index = 0; index < results.size(); ++index) {
    std::set<std::string> damaged;
    for (const Damage& damage : results[index].damage) {
      damaged.insert(damage.path);
    }
    Strings sound = sources[index];
    std::erase_if(sound, [&](const std::string& path) { return damaged.contains(path); });
    extend(files, bytecode_for(sound, version));
    owners.resize(files.size(), &results[index]);
  }
  for (const std::size_t place :
       files.empty() ? std::set<std::size_t>() : find_false_bytecode(files, python())) {
    owners[place]->damage.push_back(false_bytecode(files[place]));
  }
}

EnvironmentChecker::EnvironmentChecker(const Environment& environment, const EnvironmentLock* lock,
                                       Downloader& downloader, Reporter& reporter)
    : m_environment(&environment),
      m_lock(lock),
      m_downloader(&downloader),
      m_reporter(&reporter),
      m_search(SearchPath::of(environment)) {}

VerifyTarget EnvironmentChecker::site(const Host& host) {
  return {.provides = m_environment->provides(),
          .is_locked = m_lock != nullptr,
          .find_damage =
              [this](Verification& result) {
                result.damage = find_damage(result.package, *m_environment, result.files_checked);
              },
          .repair = std::bind_front(&EnvironmentChecker::repair, this),
          .smoke_test =
              [this, &host](const Installed& package) {
                return smoke_test(package, {*m_environment, host, false}, *m_reporter);
              },
          .check_imports = std::bind_front(&EnvironmentChecker::check_imports, this)};
}

std::vector<const Installed*> EnvironmentChecker::with_unsound_dependencies(
    std::vector<const Installed*> named) const {
  std::vector<const Installed*> rest = m_environment->packages();
  std::vector<const Installed*> reached = named;
  std::erase_if(rest, [&](const Installed* one) { return includes(named, one); });
  const auto reach = [&](const std::function<bool(const Installed*)>& is_reached) {
    std::ranges::copy_if(rest, std::back_inserter(reached), is_reached);
    std::erase_if(rest, [&](const Installed* one) { return includes(reached, one); });
  };
  reach([](const Installed* other) { return runs_at_startup(*other); });
  std::vector<Verification> others;
  std::vector<const Installed*> checked;
  for (std::size_t index = 0; index < reached.size(); ++index) {
    const Installed* package = reached[index];
    reach([&](const Installed* other) { return may_import(*package, *other); });
    if (index >= named.size() && package->is_tfgets()) {
      Verification& result = others.emplace_back(Verification{*checked.emplace_back(package)});
      if (package->receipt) {
        result.damage = find_damage(*package, *m_environment, result.files_checked);
      }
    }
  }
  find_other_code(others);
  for (std::size_t index = 0; index < others.size(); ++index) {
    if (!others[index].damage.empty() || !checked[index]->receipt) {
      named.push_back(checked[index]);
    }
  }
  return named;
}

void EnvironmentChecker::repair(Verification& result, CandidatePtr candidate) const {
  const Environment& environment = *m_environment;
  const Receipt& receipt = *result.package.receipt;
  const Provenance provenance{
      std::ranges::any_of(
          receipt.generated,
          [](const ManifestFile& file) { return file.path.ends_with("/REQUESTED"); }),
      receipt.origin == Origin::direct ? direct_url_json(*candidate) : "", true, receipt.preload};
  const auto replacements = [&] {
    if (candidate->is_sdist) {
      candidate = m_downloader->built_before(candidate, receipt.manifest_sha256);
    } else if (receipt.origin == Origin::direct && receipt.build.kind == ArtifactKind::wheel &&
               !candidate->file.url.filename().ends_with(".whl")) {
      candidate = m_downloader->direct(
          candidate->file.url,
          std::nullopt);  // The wheel is inside it, and its manifest is checked below.
    }
    if (candidate->is_sdist && !candidate->unpacked && !receipt.build.tag.is_pure()) {
      throw Error(
          ErrorKind::integrity,
          fmt::format(
              "{} cannot be repaired: it was compiled here, and that wheel has left the cache",
              result.package.title()),
          "install it again with --reinstall");
    }
    candidate = m_downloader->acquire(candidate, {&environment.python()});
    WheelFiles wheel =
        files_to_install(*candidate->unpacked, receipt.build, environment.layout(), provenance);
    add_record(wheel, spares_of(receipt), environment.layout());
    std::vector<WheelFile> files = std::move(wheel.files);
    std::set<Path> damaged;
    for (const Damage& damage : result.damage) {
      if (damage.kind == Damage::Kind::changed) {
        damaged.insert(damage.path);
      }
    }
    std::erase_if(files, [&](const WheelFile& file) { return !damaged.contains(file.target); });
    return files;
  };
  // The cached file may be the damaged one itself, under another name and with its time put back.
  const auto is_sound = [](const WheelFile& file) {
    return file.source.empty() || digest_of(File::open(file.source)) == file.expected.sha256;
  };
  std::vector<WheelFile> files = replacements();
  if (!std::ranges::all_of(files, is_sound)) {
    candidate = m_downloader->evicted(candidate);
    files = replacements();
  }
  expect_same_files(result.package, *candidate->unpacked);
  Transaction transaction(*m_lock, *m_reporter);
  Stager stager(transaction, environment, {}, LinkMode::clone, *m_reporter);
  stager.replace(files, receipt.build.name);
  stager.apply();
  transaction.commit();
  result.files_repaired += files.size();
}

Command EnvironmentChecker::bare_python() const {
  return m_environment->python().command({"-S"});
}

void EnvironmentChecker::find_other_code(std::vector<Verification>& results) const {
  if (results.empty()) {
    return;
  }
  ShadowSearch search(*m_environment, m_search);
  std::vector<Strings> sources(results.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    Verification& result = results[index];
    const ExpectedFiles files = result.package.receipt
                                    ? result.package.expected_files(m_environment->layout())
                                    : ExpectedFiles();
    for (const auto& [path, file] : files) {
      if (path.ends_with(".py")) {
        sources[index].push_back(path);
      }
    }
    extend(result.damage, search.shadows_of(result.package, files));
  }
  add_false_bytecode(results, sources, m_environment->python().interpreter.version,
                     [this] { return bare_python(); });
}

void remove_false_bytecode(std::vector<Verification>& results, const EnvironmentLock& lock,
                           Reporter& reporter) {
  Transaction transaction(lock, reporter);
  for (Verification& result : results) {
    result.files_repaired += std::erase_if(result.damage, [&](const Damage& damage) {
      const bool goes =
          damage.kind == Damage::Kind::bytecode && is_within(damage.path, lock.root());
      if (goes) {
        transaction.remove(damage.path);
      }
      return goes;
    });
  }
  transaction.apply({});
  transaction.commit();
}

bool EnvironmentChecker::check_imports(std::vector<Verification>& results) {
  find_other_code(results);
  if (m_lock != nullptr) {
    remove_false_bytecode(results, *m_lock, *m_reporter);
  }
  m_search = SearchPath::of(*m_environment);  // A repair may have brought back a .pth file.
  m_startup = check_startup(*m_environment, m_search);
  const auto files = bytecode_for(m_startup.accepted, m_environment->python().interpreter.version);
  for (const std::size_t place : find_false_bytecode(files, bare_python())) {
    m_startup.unowned.push_back(false_bytecode(files[place]));
    m_startup.unowned.back().kind = Damage::Kind::added;
  }
  return m_startup.unowned.empty();
}

}  // namespace tfget::inline verify
