// Verifying and repairing a provided Python, and what tfget has added to a conda environment.

#include <algorithm>

#include "client/env/staging.hpp"
#include "client/interpreter/conda_environment.hpp"
#include "client/interpreter/use.hpp"
#include "client/verify/environment_checker.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline interpreter {
namespace {

/// Starts the Python from a copy in `folder` of the sources that it needs to start, which has no
/// bytecode beside it.
Command without_bytecode(const InstalledPython& placed, const Strings& sources,
                         const Path& folder) {
  const auto landmark = std::ranges::find_if(
      sources, [](const std::string& path) { return path.ends_with("/encodings/__init__.py"); });
  const Path library = landmark != sources.end() ? Path(*landmark).parent_path().parent_path() : "";
  for (const Path source : sources) {
    if (source.parent_path() == library || source.parent_path() == library / "encodings") {
      const Path copy = folder / source.lexically_relative(library);
      make_directories(copy.parent_path());
      copy_contents(source, copy, FileMode::plain);
    }
  }
  Command command{.arguments = {placed.executable(), "-S", "-s", "-B"}};
  command.environment = {{"PYTHONPATH", folder.native()},
                         {"PYTHONHOME", std::nullopt},
                         {"PYTHONINSPECT", std::nullopt},
                         {"PYTHONOPTIMIZE", std::nullopt},
                         {"PYTHONWARNINGS", std::nullopt}};
  return command;
}

/// The modules of each part, unless any is known to be damaged, and so nothing may be run.
template <class Parts>
std::optional<std::vector<Strings>> sound_sources(const Parts& placed,
                                                  const std::vector<Verification>& results) {
  if (includes(results, std::optional(ErrorKind::integrity), &Verification::failure)) {
    return std::nullopt;
  }
  return mapped(results, [&](const Verification& result) {
    return filtered(keys_in(placed.expected_files(result.package)),
                    [](const std::string& path) { return path.ends_with(".py"); });
  });
}

void check_imports_of(const InstalledPython& placed, std::vector<Verification>& results) {
  extend(results.front().damage, placed.added_code());
  if (const auto sources = sound_sources(placed, results)) {
    const TempDir folder;
    add_false_bytecode(
        results, *sources,
        NumericVersion::leading(results.front().package.metadata.version.str()).value(),
        [&] { return without_bytecode(placed, sources->front(), folder.path()); });
  }
}

/// What differs between the places that conda's packages are in.
struct PartChecks {
  std::function<void(Verification&)> find_damage;
  std::function<void(const Verification&, const Unpacked&, Transaction&)> repair;
  std::function<void(std::vector<Verification>&)> check_imports;
};

std::vector<Verification> verify_parts(const std::vector<Installed>& parts,
                                       const PartChecks& checks, Verifier& verifier,
                                       Downloader& downloader, const Host& host,
                                       const EnvironmentLock* lock, VerifyOptions options,
                                       Reporter& reporter) {
  const VerifyTarget site{.is_locked = lock != nullptr,
                          .find_damage = checks.find_damage,
                          .repair =
                              [&](Verification& result, const CandidatePtr& listed) {
                                const CandidatePtr part = acquire_sound(listed, downloader);
                                Transaction transaction(*lock, reporter);
                                checks.repair(result, *part->unpacked, transaction);
                                transaction.apply({});
                                transaction.commit();
                                result.files_repaired += result.damage.size();
                              },
                          .check_imports =
                              [&](std::vector<Verification>& results) {
                                checks.check_imports(results);
                                if (lock != nullptr) {
                                  remove_false_bytecode(results, *lock, reporter);
                                }
                                return true;
                              }};
  options.smoke = false;
  options.device = Device::automatic;
  options.ignored.insert(lenient_causes.begin(), lenient_causes.end());
  std::vector<Verification> results = verifier.verify(site, addresses_in(parts), host, options);
  for (Verification& result : results) {
    if (!result.broken_trust.empty() && result.remedy.empty()) {
      result.remedy = "to replace the interpreter, remove the environment and install again";
    }
  }
  return results;
}

}  // namespace

std::vector<Verification> verify_python(const InstalledPython& python, Verifier& verifier,
                                        Downloader& downloader, const Host& host,
                                        const EnvironmentLock* lock, VerifyOptions options,
                                        Reporter& reporter) {
  const PartChecks checks{
      [&](Verification& result) {
        result.damage = python.damage_to(result.package, result.files_checked);
      },
      [&](const Verification& result, const Unpacked& source, Transaction& transaction) {
        python.repair(result.package, source, result.damage, transaction);
      },
      [&](std::vector<Verification>& results) { check_imports_of(python, results); }};
  return verify_parts(python.parts(), checks, verifier, downloader, host, lock, std::move(options),
                      reporter);
}

std::vector<Verification> verify_additions(const InstalledParts& additions, Verifier& verifier,
                                           Downloader& downloader, const Host& host,
                                           const EnvironmentLock* lock, VerifyOptions options,
                                           Reporter& reporter) {
  const PartChecks checks{
      [&](Verification& result) {
        const ExpectedFiles expected = additions.expected_files(result.package);
        result.files_checked = expected.size();
        result.damage = check_files(expected);
      },
      [&](const Verification& result, const Unpacked& source, Transaction& transaction) {
        Copier copier;
        stage_without_bytecode(additions.sound_files(result.package, source, result.damage), {},
                               copier, transaction);
      },
      [&](std::vector<Verification>& results) {
        const auto python = conda_python_in(additions.folder);
        if (const auto sources = sound_sources(additions, results); sources && python) {
          add_false_bytecode(results, *sources, python->version, [&] {
            return Command{.arguments = {interpreter_in(additions.folder), "-I", "-S", "-B"}};
          });
        }
      }};
  return verify_parts(additions.parts, checks, verifier, downloader, host, lock, std::move(options),
                      reporter);
}

}  // namespace tfget::inline interpreter
