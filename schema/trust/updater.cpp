#include "schema/trust/updater.hpp"

#include <algorithm>
#include <ranges>

#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline trust {
namespace {

constexpr std::size_t most_roles_in_a_search = 32;
constexpr std::size_t most_roles = 1024;

std::vector<JsonView> delegations_of(const RoleDocument& role) {
  const JsonView delegations = role.body()["delegations"];
  if (!delegations["succinct_roles"].is_null()) {
    delegations["succinct_roles"].reject("is an extension of TUF that tfget does not read");
  }
  return delegations["roles"].items();
}

FileFacts read_target(const JsonView& json) {
  FileFacts facts = FileFacts::from_json(json);
  if (!facts.length || facts.hashes.empty()) {
    json.reject("needs a length and a hash");
  }
  return facts;
}

}  // namespace

Updater::Updater(std::string_view root, Freshness freshness, MetadataPlaces& places, Reuse reuse)
    : m_trusted(root, freshness), m_places(&places), m_reuse(reuse) {
  update_roots();
  freshness.check(m_trusted.root());
  update_timestamp();
  read_listed("snapshot", m_trusted.snapshot_file(), limits::tuf_snapshot,
              [&](const std::string& bytes) { m_trusted.update_snapshot(bytes); });
  follow(top_edge());
}

void Updater::update_roots() {
  for (int rotations = 0; rotations < limits::root_rotations; ++rotations) {
    const auto next =
        m_places->fetch(fmt::format("{}.root.json", root().version() + 1), limits::tuf_root);
    if (!next) {
      return;
    }
    m_trusted.update_root(*next);
    // Kept at once: whoever holds a retired key must not be able to take us back to it.
    m_places->keep("root", *next);
  }
}

void Updater::update_timestamp() {
  m_trusted.remember(m_places->recall("timestamp"), m_places->recall("snapshot"));
  const auto bytes = m_places->fetch("timestamp.json", limits::tuf_timestamp);
  if (!bytes) {
    fail(ErrorKind::unreachable, "there is no registry there: it has no metadata/timestamp.json");
  }
  m_trusted.update_timestamp(*bytes);
  m_places->keep("timestamp", m_trusted.timestamp().bytes());
}

void Updater::read_listed(const std::string& role, const MetaFile& listed, std::uint64_t limit,
                          const std::function<void(const std::string&)>& accept) {
  const auto is_current = [&](const std::string& kept) {
    try {
      accept(kept);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (m_reuse == Reuse::if_current && is_current(m_places->recall(role))) {
    return;
  }
  const std::string file = file_of(role, listed.version);
  const auto bytes = m_places->fetch(file, limit);
  if (!bytes) {
    throw signed_but_missing("metadata/" + file);
  }
  accept(*bytes);
  m_places->keep(role, *bytes);
}

const RoleDocument& Updater::follow(const Edge& edge) {
  const std::string delegator = edge.delegator == &root()
                                    ? "the trusted root"
                                    : "its delegation in " + edge.delegator->role();
  if (!m_targets.contains(edge.role)) {
    read_listed(edge.role, m_trusted.targets_file(edge.role), limits::tuf_targets,
                [&](const std::string& bytes) {
                  m_targets.emplace(edge.role, m_trusted.check_targets(bytes, edge.role,
                                                                       edge.authority, delegator));
                });
  } else if (!m_checked_edges.contains({edge.delegator, edge.role})) {
    m_targets.at(edge.role).check_signed_by(edge.authority, delegator);
  }
  m_checked_edges.emplace(edge.delegator, edge.role);
  return m_targets.at(edge.role);
}

Updater::Edge Updater::edge_of(const RoleDocument& delegator, const JsonView& delegation) {
  const std::string& name = delegation["name"].str();
  // Such a role would be kept in the place of the real one.
  for (const char* reserved : {"", "root", "timestamp", "snapshot", "targets"}) {
    if (lower(name) == reserved) {
      delegation["name"].reject("is not a name for a delegated role");
    }
  }
  const auto same_name = [&](const JsonView& other) { return other["name"].str() == name; };
  if (std::ranges::count_if(delegations_of(delegator), same_name) > 1) {
    delegation["name"].reject("is delegated to twice");
  }
  return {&delegator, name, {delegator.body()["delegations"]["keys"], delegation}};
}

std::optional<FileFacts> Updater::find(const std::string& target) {
  std::vector<Edge> waiting{top_edge()};
  std::set<std::string> visited;
  while (!waiting.empty()) {
    const Edge edge = std::move(waiting.back());
    waiting.pop_back();
    if (!visited.insert(edge.role).second) {
      continue;
    }
    if (visited.size() > most_roles_in_a_search) {
      fail(ErrorKind::integrity, "the search for {} passes through more than {} roles",
           quoted_input(target), most_roles_in_a_search);
    }
    const RoleDocument& role = follow(edge);
    if (const JsonView entry = role.body()["targets"][target]; !entry.is_null()) {
      return read_target(entry);
    }
    std::vector<Edge> children;
    for (const JsonView& delegation : delegations_of(role)) {
      if (!delegation_covers(delegation, target)) {
        continue;
      }
      children.push_back(edge_of(role, delegation));
      if (delegation["terminating"].boolean()) {
        waiting.clear();
        break;
      }
    }
    waiting.insert(waiting.end(), children.rbegin(), children.rend());
  }
  return std::nullopt;
}

std::map<std::string, FileFacts> Updater::find_all() {
  std::vector<const RoleDocument*> reached{&follow(top_edge())};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const JsonView& delegation : delegations_of(*reached[next])) {
      const RoleDocument* role = &follow(edge_of(*reached[next], delegation));
      if (!includes(reached, role)) {
        reached.push_back(role);
      }
      if (reached.size() > most_roles) {
        fail(ErrorKind::integrity, "it has more than {} roles", most_roles);
      }
    }
  }
  std::map<std::string, FileFacts> found;
  for (const RoleDocument* role : reached) {
    for (const auto& [name, entry] : role->body()["targets"].members()) {
      // A delegated role may list what it has no say over.
      if (auto facts = role == reached.front() ? read_target(entry) : find(name)) {
        found.emplace(name, std::move(*facts));
      }
    }
  }
  return found;
}

std::vector<const RoleDocument*> Updater::roles() const {
  auto documents = mapped(m_targets, [](const auto& role) { return &role.second; });
  documents.push_back(&m_trusted.snapshot());
  documents.push_back(&m_trusted.timestamp());
  return documents;
}

std::string Updater::file_of(const std::string& role, std::int64_t version) const {
  return is_consistent() && role != "timestamp" ? fmt::format("{}.{}.json", version, role)
                                                : role + ".json";
}

std::string Updater::file_of(const std::string& target, const FileFacts& facts) const {
  const auto sha256 = facts.hashes.find("sha256");
  const auto& hash = sha256 != facts.hashes.end() ? *sha256 : *facts.hashes.begin();
  return is_consistent() ? hashed_name(target, hash.second) : target;
}

Error signed_but_missing(std::string_view path) {
  return {ErrorKind::integrity,
          fmt::format("{} is listed in the signed metadata, but the file is missing", path),
          "the copy is damaged or incomplete; copy it again, or have its owner run `tfget "
          "registry renew`"};
}

}  // namespace tfget::inline trust
