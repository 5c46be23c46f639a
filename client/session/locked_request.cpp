#include "client/session/locked_request.hpp"

#include <algorithm>

#include "client/lock/locked_planner.hpp"
#include "client/lock/uv_lock.hpp"

namespace tfget::inline session {

std::shared_ptr<LockedChoices> lock_named_by(const ChoiceOptions& options, Session& session,
                                             const MarkerEnvironment& markers) {
  const auto path = std::ranges::find_if(
      options.requirement_files, [](const std::string& file) { return is_lock_file(file); });
  if (path == options.requirement_files.end()) {
    return nullptr;
  }
  const PartOptions chosen{options.extras, options.groups, options.without_dev,
                           options.without_default_groups};
  Lock lock = is_uv_lock(*path) ? read_uv_lock(*path, markers, chosen) : Lock::read(*path);
  chosen.trim_defaults(lock);
  std::erase_if(lock.packages, [&](const LockedPackage& package) {
    const bool is_directory =
        package.is_tree() && package.source->kind == ProjectSource::Kind::directory;
    if (!options.leaves_out_sources || (package.unsupported.empty() && !package.is_tree())) {
      return is_directory && options.only_dependencies;
    }
    // The project that a lock is for needs no mention.
    if (!is_directory || !package.source->is_editable) {
      lock.warnings.push_back(fmt::format(
          "{} is left out, since it is {}", package.name,
          package.is_tree() ? "a source directory or a Git checkout" : package.unsupported));
    }
    return true;
  });
  if (options.requirement_files.size() > 1 || !options.specs.empty() ||
      !options.editables.empty() || !options.constraint_files.empty() || !options.sha256.empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format(
            "{} is a lock file, and cannot be combined with other requirements or constraints",
            *path),
        "lock them together, or install them one after the other");
  }
  for (const auto& warning : lock.warnings) {
    session.reporter().warn(warning);
  }
  LockParts parts = in_context(*path, [&] { return parts_of(lock, chosen.extras, chosen.groups); });
  const auto open_registry = [&session](const LockedSigner& signer) -> const RegistryReader& {
    session.reporter().note(
        fmt::format("reading the registry {}, under the root {} that the lock pins",
                    signer.registry.shown(), signer.root.short_hex()));
    return session.registry_at(signer.registry, signer.root);
  };
  return std::make_shared<LockedPlanner>(*path, std::move(lock), std::move(parts),
                                         session.sources(), open_registry);
}

}  // namespace tfget::inline session
