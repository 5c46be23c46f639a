#include "client/publish/enrolment.hpp"

#include "registry/admin/hosts.hpp"
#include "registry/server/core/limits.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline publish {
namespace {

std::vector<Host> hosts_at(const Config& config, const WriteTarget& target) {
  if (target.url.is_file()) {
    Registry registry = Registry::open(target.url.file_path(), {});
    return mapped(enrolled_hosts(registry), &EnrolledHost::host);
  }
  Fetcher fetcher = config.fetcher();
  const RegistryApi api = target.api(config, fetcher);
  std::vector<Host> hosts;
  for (bool goes_on = true; goes_on && hosts.size() < most_enrolled_hosts;) {
    const Json page = api.get("hosts?after=" + (hosts.empty() ? "" : hosts.back().name));
    const auto entries = page.view()["hosts"].items();
    for (const JsonView& entry : entries) {
      hosts.emplace_back(Host::from_json(entry["host"])).name = entry["name"].str();
      check_host_name(hosts.back().name);
    }
    goes_on = !entries.empty();
  }
  return hosts;
}

}  // namespace

Json named_host_json(const Host& host) {
  return Json::object({{"name", host.name}, {"host", host.to_json()}});
}

std::vector<Host> fleet_hosts(const Config& config, const HostOptions& options) {
  if (options.files.empty()) {
    const std::string hint = "give --host FILE|DIR, or run `tfget enrol` on each machine";
    const auto target = config.options.registry.empty()
                            ? unless_error([&] { return WriteTarget::of(config); })
                            : WriteTarget::of(config);
    if (!target) {
      throw Error(ErrorKind::usage,
                  "no --host was given, and no registry that could list the hosts is configured "
                  "with a token",
                  hint);
    }
    std::vector<Host> hosts = hosts_at(config, *target);
    if (hosts.empty()) {
      throw Error(ErrorKind::usage, "no host is enrolled at " + target->url.shown(), hint);
    }
    return hosts;
  }
  std::vector<Host> hosts = options.hosts(config);
  std::set<std::string> names;
  for (const Host& host : hosts) {
    if (!names.insert(host.name).second) {
      throw Error(ErrorKind::usage, "two hosts have the name " + quoted_input(host.name),
                  "a host is named after its file, so rename one");
    }
  }
  return hosts;
}

Url enrol_hosts(const Config& config, const std::vector<Host>& hosts, const Strings& removed) {
  const WriteTarget target = WriteTarget::of(config);
  if (target.url.is_file()) {
    Registry registry = Registry::open(target.url.file_path(), {});
    change_hosts(registry, hosts, removed, std::nullopt, current_time());
    return target.url;
  }
  Fetcher fetcher = config.fetcher();
  const RegistryApi api = target.api(config, fetcher);
  auto next = hosts.begin();
  Strings removals = removed;
  while (next != hosts.end() || !removals.empty()) {
    Json batch = Json::array();
    for (std::size_t bytes = 0; next != hosts.end() && bytes < limits::hosts_body / 2; ++next) {
      const Json entry = named_host_json(*next);
      bytes += entry.dump().size();
      batch.push(entry);
    }
    api.post("hosts", Json::object({{"hosts", batch}, {"remove", std::exchange(removals, {})}}));
  }
  return target.url;
}

}  // namespace tfget::inline publish
