#include "registry/admin/hosts.hpp"

#include "registry/choose/fleet_question.hpp"
#include "registry/choose/report.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline admin {
namespace {

constexpr const char* select_hosts = "SELECT name, owner, updated, host FROM hosts";

EnrolledHost read_enrolled(const SqlRow& row) {
  const Json json = Json::parse(row.text(3), "a host in the catalogue", ErrorKind::failure);
  EnrolledHost enrolled{Host::from_json(json.view()), row.text(1), row.integer(2)};
  enrolled.host.name = row.text(0);
  return enrolled;
}

/// Nothing if the name is free.
std::optional<EnrolledHost> own_host(Database& database, const std::string& name,
                                     const std::optional<Grant>& caller) {
  const auto rows = database.run(fmt::format("{} WHERE name = ?", select_hosts), {name});
  if (rows.empty()) {
    return std::nullopt;
  }
  if (caller && caller->scope != Scope::admin && caller->name != rows[0].text(1)) {
    throw Error(ErrorKind::usage,
                fmt::format("the host {} was enrolled by {}, and the token {} may not change it",
                            name, rows[0].text(1), caller->name),
                "give another name, or use an administrator's token")
        .with_code(refusal_code);
  }
  return read_enrolled(rows[0]);
}

}  // namespace

Json EnrolledHost::to_json() const {
  return Json::object({{"name", host.name},
                       {"owner", owner},
                       {"updated", format_time(updated)},
                       {"host", host.to_json()}});
}

void check_host_name(const std::string& name) {
  constexpr std::size_t longest_host_name = 200;
  if (name.empty() || name.size() > longest_host_name || !is_alnum(name.front()) ||
      !is_made_of(name, "._-")) {
    fail(ErrorKind::usage,
         "{1} is not a valid host name: use up to {0} letters, digits and ._- characters, starting "
         "with a letter or a digit",
         longest_host_name, quoted_input(name));
  }
}

std::vector<EnrolledHost> enrolled_hosts(Registry& registry, const std::string& after,
                                         std::size_t limit) {
  return mapped(registry.catalog().database().run(
                    fmt::format("{} WHERE name > ? ORDER BY name LIMIT ?", select_hosts),
                    {after, static_cast<std::int64_t>(limit)}),
                read_enrolled);
}

void change_hosts(Registry& registry, const std::vector<Host>& enrolled, const Strings& removed,
                  const std::optional<Grant>& caller, Time now) {
  Database& database = registry.catalog().database();
  auto change = registry.catalog().transaction();
  for (const std::string& name : removed) {
    if (!own_host(database, name, caller)) {
      fail(ErrorKind::usage, "no host is enrolled as {}", quoted_input(name));
    }
    database.run("DELETE FROM hosts WHERE name = ?", {name});
    registry.record(now, "host-remove", name);
  }
  for (Host host : enrolled) {
    check_host_name(host.name);
    const auto earlier = own_host(database, host.name, caller);
    host = with_earlier_reports(std::move(host), earlier ? earlier->host : Host());
    const Json json = host.to_json();
    database.run(
        "INSERT INTO hosts VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET updated = "
        "excluded.updated, host = excluded.host",
        {host.name, caller ? caller->name : "an administrator", now, json.dump()});
    // A node may report itself every night.
    if (!earlier || !(earlier->host.to_json() == json)) {
      registry.record(now, earlier ? "host-update" : "host-enrol", host.name);
    }
  }
  if (std::cmp_greater(database.run("SELECT count(*) FROM hosts").at(0).integer(0),
                       most_enrolled_hosts)) {
    fail(ErrorKind::usage, "a registry keeps up to {} hosts", most_enrolled_hosts);
  }
  change.commit();
}

std::vector<CandidatePtr> candidates_in(Registry& registry, const std::string& project) {
  const Publishers keys = registry.publishers();
  const Revocations revoked = registry.catalog().revocations();
  return mapped(registry.catalog().builds_of(project), [&](CatalogBuild& row) {
    Listing& listing = row.listing;
    if (const auto revocation = lookup(revoked, listing.publisher)) {
      listing.yanked = revocation->text(listing.publisher);
    }
    return shared(candidate_from(ListedBuild{
        listing, SignedStatement::verify(row.envelope.view(), keys.at(listing.publisher))}));
  });
}

Json yank_effect(Registry& registry, const CatalogBuild& build, std::vector<Host> hosts) {
  if (hosts.empty()) {
    hosts = mapped(enrolled_hosts(registry), &EnrolledHost::host);
  }
  const Statement statement = registry.statement_of(build);
  const WhatIf yanked{.without = {build.sha256.hex()}};
  Json specs = Json::array();
  for (const std::string& spec :
       {build.project, build.project + "==" + statement.build.version.str()}) {
    const Requirement wanted = Requirement::parse(spec);
    std::vector<CandidatePtr> matching;
    for (const std::string& name : names_to_search(wanted.name, Device::automatic)) {
      extend(matching, filtered(candidates_in(registry, name), [&](const CandidatePtr& each) {
               return wanted.specifiers.contains(each->build.version);
             }));
    }
    FleetChooser before = registry_chooser(wanted, Device::automatic, matching);
    FleetChooser after = registry_chooser(wanted, Device::automatic, matching, yanked);
    Json changed = Json::array();
    for (const Host& host : hosts) {
      if (const FleetRow row{&host, after.choose(host), before.choose(host)}; row.is_changed()) {
        changed.push(row.to_json());
      }
    }
    specs.push(Json::object({{"spec", spec}, {"hosts", changed}}));
  }
  return yank_json(statement, build.listing.yanked)
      .set("dry_run", true)
      .set("hosts", hosts.size())
      .set("changes", specs)
      .set("shared", registry.catalog().policy().shares(build.project))
      .set("installed", Json::array(uses_of(hosts, yanked.without), &BuildUse::to_json));
}

}  // namespace tfget::inline admin
