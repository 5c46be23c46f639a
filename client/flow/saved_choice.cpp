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

Json group_json(const ChoiceGroup& group) {
  return Json::object({{"builds", builds_json(group.builds)},
                       {"hosts", Json::array(group.hosts.given, host_json)},
                       {"gpu", group.hosts.gpus},
                       {"driver", group.hosts.driver}});
}

ChoiceGroup read_group(const JsonView& json) {
  ChoiceGroup group{read_builds(json["builds"]),
                    {.gpus = json["gpu"].str_or(), .driver = json["driver"].str_or()}};
  for (const JsonView& host : json["hosts"].items()) {
    group.hosts.given.emplace_back(host["name"].str(), Host::from_json(host["host"]));
  }
  return group;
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
  ChoiceGroup first = read_group(json);
  return SavedChoice{.builds = std::move(first.builds),
                     .hosts = std::move(first.hosts),
                     .registries = mapped(json["registries"].items(), read_registry),
                     .index_url = json["index_url"].str_or(),
                     .no_index = json["no_index"].boolean(),
                     .index_for = json["index_for"].strings(),
                     .trusted_hosts = to_set(json["trusted_hosts"].strings()),
                     .key = json["key"].str_or(),
                     .added = mapped(json["added"].items(), read_group),
                     .lifetime = json["lifetime"].is_null() ? 0 : json["lifetime"].integer()};
}

std::vector<ChoiceGroup> SavedChoice::groups() const {
  std::vector<ChoiceGroup> all{{builds, hosts}};
  for (const ChoiceGroup& group : added) {
    all.push_back({group.builds, group.hosts.describes() ? group.hosts : hosts});
  }
  return all;
}

void SavedChoice::add(const ChoiceGroup& group) {
  if (!SavedChoice{group.builds}.is_everything()) {
    if (!includes(added, group_json(group), group_json)) {
      added.push_back(group);
    }
    return;
  }
  if (hosts.is_local() || group.hosts.is_local()) {
    added.push_back({builds, group.hosts});
    return;
  }
  for (const auto& host : group.hosts.given) {
    std::erase_if(hosts.given, [&](const auto& earlier) { return earlier.first == host.first; });
    hosts.given.push_back(host);
  }
}

bool SavedChoice::repeats(const SavedChoice& other) const {
  return Json::array(groups(), group_json) == Json::array(other.groups(), group_json);
}

void SavedChoice::save(const Path& path) const {
  const Json json = group_json({builds, hosts})
                        .set("format", 1)
                        .set("registries", Json::array(registries, registry_json))
                        .set("index_url", index_url)
                        .set("no_index", no_index)
                        .set("index_for", index_for)
                        .set("trusted_hosts", trusted_hosts)
                        .set("key", key)
                        .set("added", Json::array(added, group_json))
                        .set("lifetime", lifetime);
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
