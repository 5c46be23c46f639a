#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/outdated.hpp"
#include "client/cli/render.hpp"
#include "client/env/staging.hpp"
#include "client/interpreter/installed_python.hpp"
#include "client/prefix/change.hpp"
#include "client/session/choice.hpp"
#include "client/session/request_reader.hpp"
#include "client/session/target.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct ListOptions {
  TargetOptions target;
  bool all = false;
  bool outdated = false;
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
          trust_of(*receipt),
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

Report list_packages(const Config& config, const ListOptions& options) {
  const Target target(config, options.target, Target::Access::look);
  if (options.outdated) {
    return outdated_report(target);
  }
  std::vector<Installed> packages;
  if (const auto python = target.environment() != nullptr
                              ? InstalledPython::open(interpreter_folder(target.root()))
                              : std::nullopt) {
    const auto& parts = python->parts();
    packages.assign(parts.begin(), options.all ? parts.end() : parts.begin() + 1);
  }
  for (const Installed* package : target.packages()) {
    if (options.all || package->is_tfgets()) {
      packages.push_back(*package);
    }
  }
  std::vector<Strings> rows{{"NAME", "VERSION", "BUILD", "TRUST", "DEVICE", "SMOKE TEST"}};
  for (Installed& package : packages) {
    config.history().apply(package);
    rows.push_back(row_of(package));
  }
  const std::string root = target.root().string();
  const std::string nothing = target.exists()
                                  ? "tfget has installed nothing in " + root
                                  : fmt::format("there is no {} at {}", target.kind(), root);
  return {Json::object()
              .set(target.kind(), root)
              .set("unfinished", target.is_unfinished())
              .set("packages", Json::array(packages, package_json)),
          packages.empty() ? Strings{nothing} : table(rows)};
}

struct UninstallOptions {
  Strings names;
  Strings files;
  TargetOptions target;
};

/// A directory stands for the package that was installed from it.
std::optional<Requirement> project_named_by(const SpecLine& line, const Target& target) {
  const auto directory = line.project_file.empty() && !line.only_dependencies
                             ? project_directory_of(line)
                             : std::nullopt;
  for (const Installed* package : directory ? target.packages() : std::vector<const Installed*>()) {
    if (const auto source = package->source();
        source && source->url == Url::from_path(directory.value_or(Path())).str()) {
      return Requirement{package->metadata.name};
    }
  }
  const std::string egg = fragment_value(cut(line.text, "#").second, "egg");
  return Requirement::try_parse_published(egg.empty() ? line.text : egg);
}

/// As in pip, a file may name projects that are not installed.
Strings names_to_remove(const UninstallOptions& options, const Target& target) {
  if (options.names.empty() && options.files.empty()) {
    throw Error(ErrorKind::usage, "no package to uninstall was named",
                "name a package, or give -r FILE");
  }
  Strings names = options.names;
  for (const std::string& path : options.files) {
    for (const SpecLine& line :
         UserRequirements::read({.requirement_files = {path}}, target.config()).file.specs) {
      if (line.only_limits) {
        continue;
      }
      const auto requirement = project_named_by(line, target);
      if (requirement && unless_error([&] { return target.named({requirement->name}); })) {
        names.push_back(requirement->name);
      } else {
        target.config().reporter().warn(
            fmt::format("{}: {}", line.place,
                        requirement ? requirement->name + " is not installed"
                                    : "this line names no project, and is ignored"));
      }
    }
  }
  return names;
}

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
    for (const auto& text : !includes(removed, &other) ? other.metadata.requires_dist : Strings()) {
      const auto requirement = Requirement::try_parse_published(text);
      const auto is_needed = [&](const Installed* package) {
        const std::string& name = package->metadata.name;
        return name == requirement->name ||
               (are_siblings(name, requirement->name) &&
                stands_for(as_candidate(*package)->build, requirement->name, Device::cpu));
      };
      const auto still_serves = [&](const Installed& package) {
        return &package != &other && !includes(removed, &package) && is_needed(&package) &&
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
      if (!includes(removed, &other) && loads_from(other, *package)) {
        reporter.warn(fmt::format("{} needs {}", other.title(), package->metadata.name));
      }
    }
  }
}

Report uninstall(const Config& config, const UninstallOptions& options) {
  const Target target(config, options.target, Target::Access::change);
  std::vector<const Installed*> packages = target.named(names_to_remove(options, target));
  for (const Installed* package : packages) {
    if (package->is_from_conda()) {
      const bool is_in_base = target.environment()->is_in_base(*package);
      throw Error(
          ErrorKind::usage,
          fmt::format("{} came in a conda package, which others may need", package->title()),
          is_in_base
              ? "it came with the environment's Python, so create a new environment without it"
              : "conda can remove it, with what depends on it");
    }
  }
  Transaction transaction(*target.lock(), config.reporter());
  if (const Prefix* prefix = target.prefix()) {
    PrefixChange change;
    for (const Installed* package : packages) {
      change.outgoing.push_back(prefix->find(package->info.filename().string()));
    }
    const auto gone = apply_change(change, *prefix, transaction, config.reporter());
    packages.assign(gone.begin(), gone.end());
  } else {
    Stager(transaction, *target.environment(), packages, LinkMode::clone, config.reporter())
        .apply();
  }
  const auto identity = [](const Installed* package) {
    return Json::object({{"name", package->metadata.name}, {"version", package->metadata.version}});
  };
  Report report{Json::object()
                    .set(target.kind(), target.root().string())
                    .set("removed", Json::array(packages, identity))
                    .set("kept", transaction.commit())};
  if (target.environment() != nullptr) {
    warn_of_dependents(packages, *target.environment(), config.reporter());
  }
  for (const Installed* package : packages) {
    report.lines.push_back("removed " + package->title());
  }
  return report;
}

}  // namespace

void add_package_commands(Subcommand& top) {
  const auto listed = std::make_shared<ListOptions>();
  const auto options = std::make_shared<UninstallOptions>();
  top.command("list", "List the packages that tfget has installed", list_packages, listed)
      .with(listed->target)
      .with(declare_prefix, listed->target.prefix)
      .with(declare_places, listed->target)
      .flag("--all", listed->all, "Also list the packages that other tools installed")
      .flag("-o,--outdated", listed->outdated,
            "List the packages that have a newer release for this machine");
  top.command("uninstall", "Remove installed packages", uninstall, options)
      .values("NAME", options->names, "",
              "The packages to remove; their dependencies stay installed")
      .values("-r,--requirement", options->files, "FILE",
              "Remove the packages that this requirements file lists; may repeat")
      .as_in_pip("-y,--yes", "")
      .with(options->target)
      .with(declare_places, options->target)
      .as_in_pip("--break-system-packages", "",
                 "Allow changes to a Python that the operating system manages")
      .with(declare_prefix, options->target.prefix);
}

}  // namespace tfget::inline cli
