// `freeze` and `show`, which print what an environment holds as pip does.

#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/fetch/checkout.hpp"
#include "client/session/target.hpp"
#include "registry/choose/report.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct InventoryOptions {
  TargetOptions target;
  Strings names;
  bool all = false;
  bool without_editables = false;
  bool files = false;
};

/// Empty unless it is editable.
std::string checkout_of(const Installed& package) {
  const auto source = package.source();
  return source && source->is_editable ? Url::parse(source->url).shown() : "";
}

std::string editable_line(const std::string& name, const Path& directory) {
  if (const auto origin = origin_of_clone(directory)) {
    return fmt::format("-e {}{}egg={}", origin->str(true), origin->subdirectory.empty() ? "#" : "&",
                       name);
  }
  const std::string& path = directory.string();
  return "-e " + (is_made_of(path, "/._-:\\") ? path : Url::from_path(directory).str());
}

/// `setup.py develop` leaves only a link, whose second line leads from there to the project.
Strings developed_lines(const Environment& environment) {
  Strings frozen;
  for (const Path& site : environment.layout().package_folders()) {
    for (const Path& link : list_readable(site)) {
      const Strings said = link.extension() == ".egg-link" ? lines(read_text(link)) : Strings();
      if (!said.empty()) {
        frozen.push_back(
            editable_line(normal_name(link.stem().string()),
                          normal_path(site / said[0] / (said.size() > 1 ? said[1] : "."))));
      }
    }
  }
  return frozen;
}

std::string frozen_line(const Installed& package) {
  const std::string& name = package.metadata.name;
  if (const std::string checkout = checkout_of(package); !checkout.empty()) {
    return editable_line(name, checkout);
  }
  // conda's packages name the directory in which they were once built.
  const auto source = is_condas(*as_candidate(package)) ? std::nullopt : package.source();
  return source ? fmt::format("{} @ {}", name, source->str(true))
                : fmt::format("{}=={}", name, package.metadata.version.str());
}

Report freeze(const Config& config, const InventoryOptions& options) {
  const Target target(config, options.target, Target::Access::check);
  Strings frozen;
  for (const Installed* package : target.packages()) {
    // No index has a runtime that is not a wheel, and an install brings it again.
    if (!package->is_runtime() &&
        (options.all ||
         !includes(Literals{"pip", "setuptools", "wheel"}, package->metadata.name)) &&
        (!options.without_editables || checkout_of(*package).empty())) {
      frozen.push_back(frozen_line(*package));
    }
  }
  if (target.environment() != nullptr && !options.without_editables) {
    extend(frozen, developed_lines(*target.environment()));
  }
  return {Json::object({{"environment", target.root().string()}, {"requirements", frozen}}),
          frozen};
}

std::set<std::string> requirements_of(const Installed& package, const Environment& environment) {
  std::set<std::string> names;
  for (const std::string& text : package.metadata.requires_dist) {
    if (const auto need = Requirement::try_parse_published(text);
        need && need->applies(environment.python().markers)) {
      names.insert(need->name);
    }
  }
  return names;
}

std::vector<std::pair<std::string, std::string>> fields_of(const Installed& package,
                                                           const Environment& environment) {
  const Path file =
      package.info / (package.info.extension() == ".dist-info" ? "METADATA" : "PKG-INFO");
  const Headers headers =
      parse_headers(is_file(file) ? read_file(file, limits::metadata_file) : "");
  std::set<std::string> users;
  for (const Installed* other : environment.with_base_packages()) {
    if (requirements_of(*other, environment).contains(package.metadata.name)) {
      users.insert(other->metadata.name);
    }
  }
  std::vector<std::pair<std::string, std::string>> fields{
      {"Name", package.metadata.name},
      {"Version", package.metadata.version.str()},
      {"Summary", first_header(headers, "summary")},
      {"Home-page", first_header(headers, "home-page")},
      {"Author", first_header(headers, "author")},
      {"Author-email", first_header(headers, "author-email")},
      {"License", package.metadata.licence},
      {"Location", package.info.parent_path().string()}};
  if (const std::string checkout = checkout_of(package); !checkout.empty()) {
    fields.emplace_back("Editable project location", checkout);
  }
  fields.emplace_back("Requires", join(requirements_of(package, environment), ", "));
  fields.emplace_back("Required-by", join(users, ", "));
  if (const auto& receipt = package.receipt) {
    fields.emplace_back("Trust", trust_of(*receipt));
    fields.emplace_back("Needs", known_needs_line(*as_candidate(package)));
    fields.emplace_back(
        "Smoke test",
        receipt->smoke + (receipt->smoke_summary.empty() ? "" : ": " + receipt->smoke_summary));
  }
  return fields;
}

Report show(const Config& config, const InventoryOptions& options) {
  const Target target(config, options.target, Target::Access::check);
  Report report;
  Json packages = Json::array();
  for (const Installed* package : target.named(options.names)) {
    append(report.lines, report.lines.empty() ? Strings() : Strings{"---"});
    std::map<std::string, std::string> fields;
    for (const auto& [key, value] : fields_of(*package, *target.environment())) {
      report.lines.push_back(fmt::format("{}: {}", key, fields[key] = value));
    }
    const Strings files =
        mapped(options.files ? package->files() : Strings(), [&](const Path& path) {
          return path.lexically_relative(package->info.parent_path()).string();
        });
    append(report.lines, options.files ? Strings{"Files:"} : Strings());
    append(report.lines, files, "  ");
    packages.push(Json::object({{"fields", fields}, {"files", files}}));
  }
  report.json = Json::object({{"environment", target.root().string()}, {"packages", packages}});
  return report;
}

}  // namespace

void add_inventory_commands(Subcommand& top) {
  const auto options = std::make_shared<InventoryOptions>();
  top.command("freeze", "Print the installed packages in the format of a requirements file", freeze,
              options)
      .with(options->target)
      .with(declare_places, options->target)
      .flag("--all", options->all, "Also print pip, setuptools and wheel")
      .flag("--exclude-editable", options->without_editables, "Leave out editable projects");
  top.command("show", "Show the details of installed packages", show, options)
      .values("NAME", options->names, "", "The packages to describe", required)
      .with(options->target)
      .with(declare_places, options->target)
      .flag("-f,--files", options->files, "Also list each package's files");
}

}  // namespace tfget::inline cli
