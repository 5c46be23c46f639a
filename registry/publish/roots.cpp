// A registry's chain of roots. The catalogue has the true chain, and the public files follow it.

#include "registry/publish/registry.hpp"
#include "registry/store/folder_tree.hpp"

namespace tfget::inline publish {
namespace {

std::string root_in(const PublicTree& tree, std::string_view path) {
  return tree.read(path, limits::tuf_root).value_or("");
}

void put_root(const PublicTree& tree, std::string_view path, std::string_view bytes) {
  if (root_in(tree, path) != bytes) {
    tree.put(path, bytes);
  }
}

bool is_same_root(std::string_view left, std::string_view right) {
  return !left.empty() && !right.empty() && root_fingerprint(left) == root_fingerprint(right);
}

}  // namespace

bool Registry::owns_folder() {
  const RoleDocument shown = self_signed_root(root_in(FolderTree(m_folder), "root.json"));
  const Strings known = m_catalog.roots();
  // After a crash the folder may be a root behind, and after a restore, ahead.
  const auto newest = static_cast<std::int64_t>(known.size());
  return shown.version() <= newest
             ? is_same_root(shown.bytes(), known.at(static_cast<std::size_t>(shown.version() - 1)))
             : is_same_root(root_in(*m_tree, metadata_path(newest, "root")), known.back());
}

RoleDocument Registry::root() {
  RoleDocument newest = self_signed_root(m_catalog.roots().back());
  for (;;) {
    const std::string path = metadata_path(newest.version() + 1, "root");
    const auto next = m_tree->read(path, limits::tuf_root);
    if (!next) {
      return newest;
    }
    newest = in_context(m_tree->shown() + "/" + path, [&] { return next_root(newest, *next); });
    m_catalog.set_root(newest.version(), newest.bytes());
  }
}

void Registry::publish_roots() {
  std::int64_t version = 0;
  for (const std::string& bytes : m_catalog.roots()) {
    put_root(*m_tree, metadata_path(++version, "root"), bytes);
  }
}

void Registry::settle(const RoleDocument& newest) {
  put_root(*m_tree, "root.json", newest.bytes());
  if (m_tree->bucket() != nullptr) {
    put_root(FolderTree(m_folder), "root.json", newest.bytes());
  }
  for (const auto& [role, member] : online_roles) {
    m_keys.settle(role, newest.authority_of(role).key_ids().at(0));
  }
}

RootProposal Registry::propose_root(RootChange change, bool new_online_keys, Time now) {
  const Lock held = lock();
  const RoleDocument present = root();
  RootProposal proposal = RootProposal::draft(present, change);
  if (new_online_keys) {  // Only now that the change is known to be sound.
    change.online = OnlineKeys{m_keys.propose(), m_keys.propose(), m_keys.propose()};
    proposal = RootProposal::draft(present, change);
  }
  record(now, "root-propose", fmt::format("root {}", present.version() + 1),
         join(proposal.changes(), "; "));
  return proposal;
}

void Registry::apply_root(const RootProposal& proposal, Time now) {
  const Lock held = lock();
  const RoleDocument present = root();
  const RoleDocument next = proposal.next();
  if (next.body().copy() == present.body().copy()) {
    sign_index(now);  // An earlier run got this far, and may not have finished.
    return;
  }
  if (!is_same_root(proposal.previous().bytes(), present.bytes())) {
    throw Error(ErrorKind::usage,
                fmt::format("the proposal does not follow this registry's present root, which is "
                            "version {}",
                            present.version()),
                "propose the change again");
  }
  if (!proposal.is_complete()) {
    throw Error(ErrorKind::integrity, "the next root is not fully signed: " + proposal.progress(),
                "every holder of a current or new root key must run `tfget registry root sign`; "
                "with `root rotate`, give a --key for each");
  }
  next_root(present, next.bytes());
  const auto successors = m_keys.online_keys(next);
  if (next.expires() <= now || !successors) {
    throw Error(ErrorKind::usage,
                successors ? "the proposed root expired at " + format_time(next.expires())
                           : "the online keys of the proposed root are not in " + m_state.string(),
                successors ? "propose it again" : "propose it again, with --online-keys");
  }
  // Signed for both roots before the new one appears, so that readers are served at every moment.
  write_moment(m_keys.online_keys(present).value_or(*successors), successors, now);
  auto change = m_catalog.transaction();
  m_catalog.set_root(next.version(), next.bytes());
  record(now, "root-apply", fmt::format("root {}", next.version()), join(proposal.changes(), "; "));
  change.commit();
  publish_roots();
  settle(next);
  settle_own_key();
  Strings in_use;
  for (const auto& [role, member] : online_roles) {
    in_use.push_back(next.authority_of(role).key_ids().at(0));
  }
  if (const Publishers enrolled = publishers();
      enrolled.contains(std::string(registry_publisher))) {
    in_use.push_back(enrolled.at(std::string(registry_publisher)).id());
  }
  m_keys.drop_proposed(in_use);  // The rest were for proposals that no longer follow the root.
}

}  // namespace tfget::inline publish
