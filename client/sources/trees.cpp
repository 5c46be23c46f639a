#include "client/sources/trees.hpp"

#include <algorithm>

#include "registry/choose/candidate.hpp"
#include "registry/net/response.hpp"
#include "registry/publish/privacy.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline sources {
namespace {

RegistryAddress address_of(const RegistryAddress& source, std::size_t tree, const Digest& root) {
  RegistryAddress address = source;
  address.name = fmt::format("{} (more/{})", source.name, tree);
  address.url = source.url.as_folder().resolve(tree_prefix(tree));
  address.url.credentials = source.url.credentials;
  address.roots = {root};
  address.more.clear();
  return address;
}

bool has_tree(const RegistryAddress& source, std::size_t tree, Fetcher& fetcher) {
  return fetcher
      .fetch(source.url.as_folder().resolve(tree_prefix(tree).append(timestamp_path)),
             limits::tuf_timestamp, {}, Fetcher::Forbidden::is_missing)
      .has_value();
}

/// The roots of the further trees that are there, where those were given as alternatives.
std::vector<Digest> discover(const RegistryAddress& source, const RegistryReader& first,
                             Fetcher& fetcher) {
  std::vector<Digest> more;
  for (std::size_t tree = 1; tree < source.roots.size() && has_tree(source, tree, fetcher);
       ++tree) {
    more.push_back(source.roots[tree]);
  }
  // An administrator's tree comes last, so at the top it may be hiding those before it.
  if (first.root() != source.roots.front() && (!more.empty() || is_administrators(first))) {
    throw Error(ErrorKind::integrity,
                fmt::format("the mirror {} does not start with the tree of the first pinned root",
                            source.name),
                "give the roots in the order that `tfget mirror sync` printed; if they are in that "
                "order, the mirror has been rearranged");
  }
  return more;
}

}  // namespace

bool is_administrators(const RegistryReader& tree) {
  return std::ranges::any_of(tree.publishers(),
                             [](const auto& entry) { return is_mirror_publisher(entry.first); });
}

TreeSummary summary_of(const RegistryReader& tree, std::size_t builds) {
  return {tree.newest_root(), tree.expires(), builds};
}

std::vector<RegistryAddress> tree_addresses(const RegistryAddress& source) {
  std::vector<RegistryAddress> addresses{source};
  addresses.front().more.clear();
  for (const Digest& root : source.more) {
    addresses.push_back(address_of(source, addresses.size(), root));
  }
  return addresses;
}

Trees open_trees(const RegistryAddress& source, const TrustStore& trust, Fetcher& fetcher,
                 Time now) {
  Trees trees;
  trees.push_back(
      std::make_unique<RegistryReader>(tree_addresses(source).front(), trust, fetcher, now));
  for (const Digest& root :
       source.more.empty() ? discover(source, *trees.front(), fetcher) : source.more) {
    const std::size_t tree = trees.size();
    try {
      trees.push_back(
          std::make_unique<RegistryReader>(address_of(source, tree, root), trust, fetcher, now));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unreachable || has_tree(source, tree, fetcher)) {
        throw;
      }
      throw Error(ErrorKind::integrity,
                  fmt::format("the mirror {} lacks more/{}, which is pinned", source.name, tree),
                  "the copy is incomplete, or a part is being withheld; copy it again");
    }
  }
  // Only a folder is asked here, to spare every reader of a server a request.
  if (source.url.is_file()) {
    warn_of_unpinned_tree(source, trees.size(), trust, fetcher);
  }
  return trees;
}

void warn_of_unpinned_tree(const RegistryAddress& source, std::size_t opened,
                           const TrustStore& trust, Fetcher& fetcher) {
  try {
    if (has_tree(source, opened, fetcher)) {
      trust.warn(fmt::format(
          "more/{} of the mirror {} is not pinned, and so not used; `tfget mirror sync` prints the "
          "line that pins all its trees",
          opened, source.name));
    }
  } catch (const Error&) {
    throw_if_interrupted();  // A server may answer anything for a path that no registry has.
  }
}

Url top_of(const Url& tree) {
  Url top = tree.as_folder();
  for (std::size_t index = 1; index < most_mirror_trees; ++index) {
    if (const std::string prefix = tree_prefix(index); top.path.ends_with("/" + prefix)) {
      top.path.resize(top.path.size() - prefix.size());
      break;
    }
  }
  return top;
}

std::optional<Inventory> read_inventory(const Url& tree, Fetcher& fetcher) {
  const Url url = tree.as_folder().resolve(inventory_name);
  const auto document = fetcher.fetch(url, limits::index_page, {{"cache-control", "no-cache"}},
                                      Fetcher::Forbidden::is_missing);
  return document ? std::optional(Inventory::parse(document->bytes, url.shown())) : std::nullopt;
}

bool is_private_source(const RegistryReader& tree, Fetcher& fetcher) {
  const Url top = top_of(tree.address().url);
  if (top.is_file()) {
    return is_marked_private(top.file_path());
  }
  const auto ask = [&](const char* name) {
    Fetcher::Exchange answer;
    fetcher.retry("cannot read " + top.shown(), [&] {
      answer = fetcher.exchange(top.resolve(name), {}, {}, limits::text_file);
      if (answer.response.status >= 500 || answer.response.status == 429) {
        reject_status(answer.response);
      }
    });
    return answer;
  };
  // A registry's own server says so with each answer, and any other serves the mark.
  if (contains(lower(ask("root.json").response.header("cache-control")), "private")) {
    return true;
  }
  const Fetcher::Exchange mark = ask(private_mark);
  return mark.response.status == 200 && mark.body.empty();
}

std::optional<IndexEntry> find_pruned(const RegistryReader& tree, const Digest& sha256) {
  const PrunedFiles files =
      tree.target(pruned_target) ? parse_pruned(tree.read_target(pruned_target)) : PrunedFiles();
  return lookup(files, sha256);
}

TreeBuilds builds_in(const RegistryReader& tree, Fetcher& fetcher) {
  const auto inventory = read_inventory(tree.address().url, fetcher);
  TreeBuilds builds;
  for (const std::string& project : tree.projects()) {
    for (const ListedBuild& listed : tree.builds_of(project)) {
      const Statement& statement = listed.statement();
      if (inventory && !inventory->builds.contains(statement.artifact.sha256)) {
        ++builds.left_out;
      } else {
        // Without the needs and their evidence, so that a large registry fits in memory.
        builds.mirrored.push_back(statement);
        builds.mirrored.back().build = {
            .name = project, .version = statement.build.version, .kind = statement.build.kind};
      }
    }
  }
  return builds;
}

std::size_t count_trees(const Path& folder) {
  std::size_t count = 0;
  while (count < most_mirror_trees &&
         stamp_of(folder / tree_prefix(count) / "metadata", Links::followed)
             .value_or(FileStamp())
             .directory) {
    ++count;
  }
  return count;
}

RegistryAddress self_pinned(const Path& folder) {
  const auto root_of = [&](std::size_t tree) {
    const Path path = folder / tree_prefix(tree) / "root.json";
    if (!is_file(path)) {
      throw Error(ErrorKind::integrity, fmt::format("{} is missing", path.string()),
                  "the mirror is damaged, or its first sync did not finish; sync it again");
    }
    return root_fingerprint(read_file(path, limits::tuf_root));
  };
  RegistryAddress address{folder.string(), Url::from_path(folder).as_folder(), {root_of(0)}};
  for (std::size_t tree = 1; tree < count_trees(folder); ++tree) {
    address.more.push_back(root_of(tree));
  }
  return address;
}

}  // namespace tfget::inline sources
