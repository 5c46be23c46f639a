#include "client/flow/saved_choice.hpp"

#include <array>

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline flow {
namespace {

template <class Value>
using Field = std::pair<std::string_view, Value ChoiceOptions::*>;

constexpr auto lists =
    std::to_array<Field<Strings>>({{"specs", &ChoiceOptions::specs},
                                   {"requirements", &ChoiceOptions::requirement_files},
                                   {"constraints", &ChoiceOptions::constraint_files},
                                   {"runtimes", &ChoiceOptions::runtime_files},
                                   {"symbols", &ChoiceOptions::symbols},
                                   {"ignore", &ChoiceOptions::ignored},
                                   {"extras", &ChoiceOptions::extras},
                                   {"groups", &ChoiceOptions::groups}});
constexpr auto texts =
    std::to_array<Field<std::string>>({{"device", &ChoiceOptions::device},
                                       {"build", &ChoiceOptions::build},
                                       {"sha256", &ChoiceOptions::sha256},
                                       {"exclude_newer", &ChoiceOptions::exclude_newer}});
constexpr auto flags =
    std::to_array<Field<bool>>({{"require_signed", &ChoiceOptions::require_signed},
                                {"pre", &ChoiceOptions::prereleases},
                                {"no_deps", &ChoiceOptions::no_dependencies},
                                {"no_runtime", &ChoiceOptions::no_runtime}});

Json builds_json(const ChoiceOptions& builds) {
  Json json = Json::object();
  const auto add = [&](const auto& fields) {
    for (const auto& [name, member] : fields) {
      json.set(name, builds.*member);
    }
  };
  add(lists);
  add(texts);
  add(flags);
  return json;
}

ChoiceOptions read_builds(const JsonView& json) {
  ChoiceOptions builds;
  for (const auto& [name, member] : lists) {
    builds.*member = json[name].strings();
  }
  for (const auto& [name, member] : texts) {
    builds.*member = json[name].str_or();
  }
  for (const auto& [name, member] : flags) {
    builds.*member = json[name].boolean();
  }
  return builds;
}

Json host_json(const std::pair<std::string, Host>& host) {
  return Json::object({{"name", host.first}, {"host", host.second.to_json()}});
}

Json registry_json(const RegistryAddress& address) {
  return Json::object({{"name", address.name},
                       {"location", address.url.str_with_credentials()},
                       {"grace_days", address.grace_days},
                       {"roots", Json::array(address.roots, std::mem_fn(&Digest::hex))},
                       {"more", Json::array(address.more, std::mem_fn(&Digest::hex))}});
}

RegistryAddress read_registry(const JsonView& json) {
  const auto digests = [](const JsonView& list) {
    return mapped(list.items(), &JsonView::as<Digest>);
  };
  if (json["roots"].items().empty()) {
    json["roots"].reject("is empty");
  }
  return {json["name"].str(), json["location"].as<Url>(), digests(json["roots"]),
          static_cast<int>(json["grace_days"].size()), digests(json["more"])};
}

}  // namespace

std::optional<SavedChoice> SavedChoice::load(const Path& path) {
  if (!is_file(path)) {
    return std::nullopt;
  }
  const Json document = read_json(path, limits::index_page);
  const JsonView json = document.view();
  json.expect_format(1);
  SavedChoice choice{.builds = read_builds(json["builds"]),
                     .hosts = {.gpus = json["gpu"].str_or(), .driver = json["driver"].str_or()},
                     .registries = mapped(json["registries"].items(), read_registry),
                     .index_url = json["index_url"].str_or(),
                     .no_index = json["no_index"].boolean(),
                     .index_for = json["index_for"].strings(),
                     .trusted_hosts = to_set(json["trusted_hosts"].strings()),
                     .key = json["key"].str_or()};
  for (const JsonView& host : json["hosts"].items()) {
    choice.hosts.given.emplace_back(host["name"].str(), Host::from_json(host["host"]));
  }
  return choice;
}

bool SavedChoice::repeats(const SavedChoice& other) const {
  return builds_json(builds) == builds_json(other.builds) &&
         Json::array(hosts.given, host_json) == Json::array(other.hosts.given, host_json) &&
         hosts.gpus == other.hosts.gpus && hosts.driver == other.hosts.driver;
}

void SavedChoice::save(const Path& path) const {
  const Json json = Json::object({{"format", 1},
                                  {"builds", builds_json(builds)},
                                  {"hosts", Json::array(hosts.given, host_json)},
                                  {"gpu", hosts.gpus},
                                  {"driver", hosts.driver},
                                  {"registries", Json::array(registries, registry_json)},
                                  {"index_url", index_url},
                                  {"no_index", no_index},
                                  {"index_for", index_for},
                                  {"trusted_hosts", trusted_hosts},
                                  {"key", key}});
  write_file(path, json.pretty(), FileMode::secret);
}

ChoiceOptions lasting(ChoiceOptions builds) {
  for (Strings* paths :
       {&builds.requirement_files, &builds.constraint_files, &builds.runtime_files}) {
    for (std::string& path : *paths) {
      if (path == "-" || (stamp_of(path) && !is_file(path))) {
        throw Error(ErrorKind::usage,
                    fmt::format("{} is not a file that later syncs can read again", path),
                    "save the requirements in a file");
      }
      path = Url::has_scheme(path) ? path : normal_path(path).string();
    }
  }
  for (std::string& spec : builds.specs) {
    if (const Path path(cut(spec, "[").first);
        (contains(spec, ".") && is_file(spec)) ||
        (contains_any(path.string(), {".", "/"}) && is_folder(path))) {
      spec = is_file(spec) ? normal_path(spec).string()
                           : normal_path(path).string() + spec.substr(cut(spec, "[").first.size());
    }
  }
  return builds;
}

HostOptions lasting(const HostOptions& hosts, const Config& config) {
  if (hosts.files.empty()) {
    return hosts;
  }
  HostOptions read;
  for (Host& host : hosts.hosts(config)) {
    read.given.emplace_back(host.name, host);
  }
  return read;
}

bool is_blank(const ChoiceOptions& builds) {
  return builds_json(builds) == builds_json({});
}

}  // namespace tfget::inline flow
