#include "client/prefix/change.hpp"

#include <algorithm>

#include "client/env/damage.hpp"
#include "client/env/name_lists.hpp"
#include "client/env/staging.hpp"
#include "schema/archive/folders.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline prefix {
namespace {

using Packages = std::vector<const PrefixPackage*>;
using Paths = std::set<std::string>;

Strings listed(const Paths& paths) {
  return {paths.begin(), paths.end()};
}

/// Every folder above the files, from the prefix.
Paths folders_of(const PlacedFiles& files) {
  Paths folders;
  for (const auto& [path, file] : files) {
    add_with_those_above(folders, folder_holding(path));
  }
  return folders;
}

Packages all_outgoing(const PrefixChange& change, const Prefix& prefix) {
  Paths arriving;
  Paths in_use;
  for (const Incoming& package : change.incoming) {
    arriving.insert(package.key);
    in_use.insert(package.placement.runtimes.begin(), package.placement.runtimes.end());
  }
  Packages outgoing;
  Strings staying;
  // Libraries come first, so their runtimes are known in time.
  for (const PrefixPackage& package : prefix.packages()) {
    if (includes(change.outgoing, &package) && in_use.contains(package.key())) {
      throw Error(
          ErrorKind::usage, fmt::format("{} is in use", package.title()),
          fmt::format("it is removed with the last library that needs it; this prefix has {}",
                      some_of(staying)));
    }
    if (arriving.contains(package.key()) || includes(change.outgoing, &package) ||
        (!package.is_library() && !in_use.contains(package.key()))) {
      outgoing.push_back(&package);
    } else if (package.is_library()) {
      staying.push_back(package.metadata.name);
      in_use.insert(package.placement.runtimes.begin(), package.placement.runtimes.end());
    }
  }
  return outgoing;
}

/// Whose each file of a prefix is, while a change is made to it. Paths are absolute.
class Ownership {
 public:
  Ownership(const Prefix& prefix, const Packages& outgoing) : m_root(prefix.root()) {
    for (const PrefixPackage& package : prefix.packages()) {
      if (!includes(outgoing, &package)) {
        for (const auto& [path, file] : prefix.expected_files(package)) {
          m_claims.try_emplace(path, file, package.title());
        }
      }
    }
    for (const PrefixPackage* package : outgoing) {
      expect_inside(folders_of(package->placement.files));
      for (const auto& [path, file] : package->placement.files) {
        if (!m_claims.contains((m_root / path).string())) {
          m_going.insert((m_root / path).string());
        }
      }
      for (const Damage& damage : check_files(prefix.expected_files(*package))) {
        if (stamp_of(damage.path) && m_going.erase(damage.path.string()) > 0) {
          m_changed.insert(damage.path.string());
        }
      }
    }
  }

  void claim(const Incoming& package) {
    const std::string title = package.receipt.build.title();
    for (const auto& [path, file] :
         describe_files(m_root, package.placement.files, package.artifact->manifest)) {
      const auto [claim, is_new] = m_claims.try_emplace(path, file, title);
      const auto& [other, owner] = claim->second;
      if (other.sha256 != file.sha256 || other.link != file.link) {
        throw Error(ErrorKind::usage,
                    fmt::format("{} and {} each have their own {}", title, owner, path),
                    "give each a prefix of its own");
      }
      const auto stamp = is_new && !m_going.contains(path) ? stamp_of(path) : std::nullopt;
      if (stamp && stamp->directory) {
        fail(ErrorKind::usage, "{} has a file where {} is a directory", title, path);
      }
      if (stamp) {
        (m_changed.erase(path) > 0 ? m_changed_in_the_way : m_in_the_way).insert(path);
      }
    }
  }

  /// After every `claim`.
  void expect_folders(const Incoming& package) const {
    const Paths folders = folders_of(package.placement.files);
    expect_inside(folders);
    for (const std::string& folder : folders) {
      const Path path = m_root / folder;
      if (m_claims.contains(path.string()) ||
          (stamp_of(path) && !is_folder(path) && !m_going.contains(path.string()))) {
        fail(ErrorKind::usage, "{} needs a directory where {} is a file",
             package.receipt.build.title(), path.string());
      }
    }
  }

  void settle(Overwrite overwrite, Reporter& reporter) const {
    Paths replaced = m_in_the_way;
    replaced.insert(m_changed_in_the_way.begin(), m_changed_in_the_way.end());
    const Paths& refused = overwrite == Overwrite::own ? m_in_the_way : replaced;
    if (overwrite != Overwrite::all && !refused.empty()) {
      throw Error(
          ErrorKind::usage,
          fmt::format(
              "{} in {} would be overwritten that tfget did not put there, or that changed since",
              count_of(refused.size(), "file"), m_root.string()),
          "nothing was changed; move them away, name another prefix, or give --overwrite",
          first_lines(listed(refused), 10));
    }
    warn_of_files("overwriting ", listed(replaced), reporter);
    warn_of_files("leaving what has changed since it was installed: ", listed(m_changed), reporter);
  }

  const Paths& going() const { return m_going; }

 private:
  void expect_inside(const Paths& folders) const {
    for (const std::string& folder : folders) {
      if (const Path path = m_root / folder; is_link(path) && !is_within(real_path(path), m_root)) {
        fail(ErrorKind::usage, "{} is a link to {}, which is outside the prefix", path.string(),
             real_path(path).string());
      }
    }
  }

  Path m_root;
  /// What will be there afterwards, and the title of the first package that has it.
  std::map<std::string, std::pair<ManifestFile, std::string>> m_claims;
  Paths m_going;
  Paths m_changed;
  Paths m_changed_in_the_way;
  Paths m_in_the_way;
};

void stage_package(const Incoming& package, const Paths& own_folders, const Path& root,
                   Transaction& transaction, LinkMode mode) {
  PrefixPlacement placement = package.placement;
  for (const std::string& folder : folders_of(placement.files)) {
    if (own_folders.contains(folder) || !stamp_of(root / folder)) {
      placement.folders.insert(folder);
    }
  }
  stage_files(placement.files, *package.artifact, root, transaction, mode);
  stage_files({{std::string(receipt_name), {.content = package.receipt.to_json().pretty()}},
               {std::string(manifest_name), {.content = package.artifact->manifest_text}},
               {std::string(placement_name), {.content = placement.to_json().pretty()}}},
              *package.artifact, root / records_folder / package.key, transaction);
}

}  // namespace

void stage_files(const PlacedFiles& files, const Unpacked& artifact, const Path& root,
                 Transaction& transaction, LinkMode mode) {
  ExpectedFiles described = describe_files(root, files, artifact.manifest);
  const auto file_for = [&](const PlacedFiles::value_type& entry) {
    const auto& [path, file] = entry;
    return WheelFile{.target = root / path,
                     .expected = described[root / path],
                     .source = file.from.empty() ? "" : (artifact.folder / file.from).string(),
                     .content = file.content,
                     .link = file.link};
  };
  Copier copier(mode);
  stage_copies(mapped(files, file_for), {}, copier, transaction);
}

Packages apply_change(const PrefixChange& change, const Prefix& prefix, Transaction& transaction,
                      Reporter& reporter) {
  Packages outgoing = all_outgoing(change, prefix);
  Ownership ownership(prefix, outgoing);
  std::ranges::for_each(change.incoming, std::bind_front(&Ownership::claim, &ownership));
  std::ranges::for_each(change.incoming, std::bind_front(&Ownership::expect_folders, &ownership));
  ownership.settle(change.overwrite, reporter);

  Paths own_folders;
  for (const PrefixPackage& package : prefix.packages()) {
    own_folders.insert(package.placement.folders.begin(), package.placement.folders.end());
  }
  std::vector<Path> lasting;
  for (const PrefixPackage* package : outgoing) {
    for (const std::string& folder : folders_of(package->placement.files)) {
      if (!own_folders.contains(folder)) {
        lasting.push_back(prefix.root() / folder);
      }
    }
    for (const Path& record : files_under(package->info)) {
      const Path name = record.filename();
      name == receipt_name || name == manifest_name || name == placement_name
          ? transaction.remove(record)
          : transaction.set_aside(record);
    }
  }
  for (const std::string& path : ownership.going()) {
    transaction.remove(path);
  }
  for (const Incoming& package : change.incoming) {
    stage_package(package, own_folders, prefix.root(), transaction, change.link_mode);
  }
  transaction.apply(lasting);
  return outgoing;
}

}  // namespace tfget::inline prefix
