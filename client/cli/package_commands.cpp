#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/env/staging.hpp"
#include "client/interpreter/placed.hpp"
#include "client/prefix/change.hpp"
#include "client/session/prefix_target.hpp"
#include "client/session/target.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/model/name.hpp"

namespace tfget {
namespace {

struct ListOptions {
  TargetOptions target;
  std::string prefix;
  bool all = false;
};

Strings row_of(const Installed& package) {
  const auto& receipt = package.receipt;
  if (!receipt) {
    return {package.metadata.name, package.metadata.version.str(), "",
            package.receipt_problem.empty() ? "not installed by tfget" : "its receipt is damaged"};
  }
  const bool tested = is_smoke_tested(receipt->build.name, receipt->requested);
  return {package.metadata.name,
          package.metadata.version.str(),
          receipt->sha256.short_hex(),
          trust_text(receipt->trust, receipt->signature ? receipt->signature->publisher : ""),
          tested ? upper(to_string(receipt->device)) : "",
          (tested ? receipt->smoke : "") + (receipt->gpu_untested ? ", GPU untested" : "") +
              (receipt->yanked ? " (yanked)" : "")};
}

Json package_json(const Installed& package) {
  Json json = package.receipt ? package.receipt->to_json() : Json::object();
  json.set("name", package.metadata.name)
      .set("version", package.metadata.version)
      .set("managed", package.receipt.has_value());
  json.set("signature", nullptr).set("generated", nullptr);
  if (package.receipt && package.receipt->signature) {
    json.set("signature", Json::object({{"publisher", package.receipt->signature->publisher},
                                        {"key", package.receipt->signature->key.id()}}));
  }
  return json;
}

/// `place` is the JSON's word for `root`.
Report listing(const Session& session, std::vector<Installed> packages, std::string_view place,
               const Path& root, bool exists, bool is_unfinished) {
  for (Installed& package : packages) {
    history_of(session).apply(package);
  }
  std::vector<Strings> rows{{"NAME", "VERSION", "BUILD", "TRUST", "DEVICE", "SMOKE TEST"}};
  std::ranges::transform(packages, std::back_inserter(rows), row_of);
  const std::string nothing = exists ? "tfget has installed nothing in " + root.string()
                                     : fmt::format("there is no {} at {}", place, root.string());
  return {Json::object()
              .set(place, root.string())
              .set("unfinished", is_unfinished)
              .set("packages", Json::array(packages, package_json)),
          packages.empty() ? Strings{nothing} : table(rows)};
}

Report list_packages(Session& session, const ListOptions& options) {
  if (!options.prefix.empty()) {
    const PrefixTarget target(session, options.prefix, options.target, Target::Access::look);
    std::vector<Installed> packages;
    for (const Installed* package : target.all()) {
      packages.push_back(*package);
    }
    return listing(session, packages, "prefix", target.root(), target.existed(),
                   target.is_unfinished());
  }
  const Target target(session, options.target, Target::Access::look);
  std::vector<Installed> packages = target.environment() != nullptr
                                        ? target.environment()->installed()
                                        : std::vector<Installed>();
  std::erase_if(packages, [&](const Installed& package) {
    return !options.all && !package.receipt && package.receipt_problem.empty();
  });
  if (const auto placed = target.environment() != nullptr
                              ? PlacedPython::open(interpreter_folder(target.root()))
                              : std::nullopt) {
    const auto& parts = placed->parts();
    packages.insert(packages.begin(), parts.begin(), options.all ? parts.end() : parts.begin() + 1);
  }
  return listing(session, packages, "environment", target.root(), target.environment() != nullptr,
                 target.is_unfinished());
}

struct UninstallOptions {
  Strings names;
  TargetOptions target;
  std::string prefix;
};

/// Whether `user` loads one of the libraries of `holder` as its runtime.
bool loads_from(const Installed& user, const Installed& holder) {
  return user.receipt && holder.receipt &&
         std::ranges::any_of(user.receipt->preload.libraries, [&](const Path& path) {
           return !path.is_absolute() &&
                  holder.receipt->build.provides.contains(path.filename().string());
         });
}

void warn_of_dependents(const std::vector<const Installed*>& removed,
                        const Environment& environment, Reporter& reporter) {
  for (const Installed& other : environment.installed()) {
    for (const auto& text :
         std::ranges::count(removed, &other) == 0 ? other.metadata.requires_dist : Strings()) {
      const auto requirement = Requirement::try_parse_published(text);
      const auto is_needed = [&](const Installed* package) {
        const std::string& name = package->metadata.name;
        return name == requirement->name ||
               (are_siblings(name, requirement->name) &&
                stands_for(as_candidate(*package)->build, requirement->name, Device::cpu));
      };
      const auto still_serves = [&](const Installed& package) {
        return &package != &other && std::ranges::count(removed, &package) == 0 &&
               is_needed(&package) &&
               stub_requirements(as_candidate(package)->build, environment.python().markers)
                   .empty();
      };
      if (requirement && requirement->applies(environment.python().markers) &&
          std::ranges::any_of(removed, is_needed) &&
          std::ranges::none_of(environment.installed(), still_serves)) {
        reporter.warn(fmt::format("{} needs {}", other.title(), requirement->name));
      }
    }
    for (const Installed* package : removed) {
      if (std::ranges::count(removed, &other) == 0 && loads_from(other, *package)) {
        reporter.warn(fmt::format("{} needs {}", other.title(), package->metadata.name));
      }
    }
  }
}

Report removal_report(const std::vector<const Installed*>& packages, std::string_view place,
                      const Path& root, const Strings& kept) {
  const auto identity = [](const Installed* package) {
    return Json::object({{"name", package->metadata.name}, {"version", package->metadata.version}});
  };
  Report report{Json::object()
                    .set(place, root.string())
                    .set("removed", Json::array(packages, identity))
                    .set("kept", kept)};
  for (const Installed* package : packages) {
    report.lines.push_back("removed " + package->title());
  }
  return report;
}

Report uninstall_libraries(Session& session, const UninstallOptions& options) {
  const PrefixTarget target(session, options.prefix, options.target, Target::Access::change);
  Transaction transaction(*target.lock(), session.reporter());
  const auto gone = apply_change({.outgoing = target.named(options.names)}, target.prefix(),
                                 transaction, session.reporter());
  return removal_report({gone.begin(), gone.end()}, "prefix", target.root(), transaction.commit());
}

Report uninstall_packages(Session& session, const UninstallOptions& options) {
  const Target target(session, options.target, Target::Access::change);
  const Environment& environment = *target.environment();
  std::vector<const Installed*> packages;
  for (const auto& name : options.names) {
    const auto members = environment.family_members(parse_project_name(name));
    if (members.empty()) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} is not installed in {}", name, target.root().string()),
                  environment.spelling_hint_for(name));
    }
    std::ranges::copy_if(members, std::back_inserter(packages), [&](const Installed* member) {
      return std::ranges::count(packages, member) == 0;
    });
  }
  Transaction transaction(*target.lock(), session.reporter());
  Stager(transaction, environment, packages, LinkMode::clone, session.reporter()).apply();
  const Strings kept = transaction.commit();
  warn_of_dependents(packages, environment, session.reporter());

  return removal_report(packages, "environment", target.root(), kept);
}

Report uninstall(Session& session, const UninstallOptions& options) {
  return (options.prefix.empty() ? uninstall_packages : uninstall_libraries)(session, options);
}

}  // namespace

void add_package_commands(Subcommand& top) {
  top.command("list", "List what tfget has installed", list_packages,
              [](Subcommand& command, ListOptions& options) {
                declare(command, options.target);
                declare_prefix(command, options.prefix);
                command.flag("--all", options.all, "Also list what other tools installed");
              });
  top.command("uninstall", "Remove packages", uninstall,
              [](Subcommand& command, UninstallOptions& options) {
                command.values("NAME", options.names, "",
                               "The packages to remove; their dependencies stay", required);
                declare(command, options.target);
                declare_prefix(command, options.prefix);
              });
}

}  // namespace tfget
