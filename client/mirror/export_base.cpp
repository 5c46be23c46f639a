#include "client/mirror/export_base.hpp"

#include "client/mirror/tar.hpp"
#include "client/sources/mirror_layout.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline mirror {
namespace {

std::int64_t version_in_timestamp(std::string_view bytes) {
  const Json timestamp = Json::parse(bytes, "the timestamp", ErrorKind::integrity);
  return timestamp.view()["signed"]["version"].integer();
}

void read_base(TarReader& tar, ExportBase& base) {
  while (const auto member = tar.next()) {
    const auto place = MirrorPath::try_parse(member->path);
    if (place && place->blob) {
      return;
    }
    if (member->size > limits::index_page ||
        (!place && member->path != since_name && member->path != marker_name &&
         !member->path.starts_with('.'))) {
      fail(ErrorKind::usage, "it is not an exported mirror: it holds {}",
           quoted_input(member->path));
    }
    std::string bytes;
    tar.read([&](std::string_view piece) { bytes += piece; });
    if (member->path == since_name) {
      base.held.indexes.merge(ExportSince::parse(bytes).indexes);
    }
    if (!place) {
      continue;
    }
    base.held.trees.resize(std::max(base.held.trees.size(), place->tree + 1));
    base.builds.resize(base.held.trees.size());
    const std::string inner = member->path.substr(tree_prefix(place->tree).size());
    if (inner == inventory_name) {
      base.builds[place->tree] = Inventory::parse(bytes, member->path).builds;
    } else if (inner == timestamp_path) {
      base.held.trees[place->tree].version = version_in_timestamp(bytes);
    } else if (inner == metadata_path(1, "root")) {
      base.held.trees[place->tree].first_root = root_fingerprint(bytes);
    } else if (inner.starts_with("targets/")) {
      base.held.indexes.insert(member->path);
    }
  }
}

}  // namespace

Error wrong_base(const std::string& cause) {
  return {ErrorKind::integrity, "it holds only what is new since an earlier export, and " + cause,
          "nothing was changed; import the earlier exports first, in their order, or a whole one"};
}

std::optional<TreeMoment> TreeMoment::of(const Path& tree) {
  if (!is_file(tree / timestamp_path) || !is_file(tree / metadata_path(1, "root"))) {
    return std::nullopt;
  }
  return TreeMoment{root_fingerprint(read_file(tree / metadata_path(1, "root"), limits::tuf_root)),
                    version_in_timestamp(read_file(tree / timestamp_path, limits::tuf_timestamp))};
}

ExportSince ExportSince::parse(std::string_view text) {
  const Json document = Json::parse(text, since_name, ErrorKind::integrity);
  const JsonView json = document.view();
  json.expect_format(1);
  return {mapped(json["trees"].items(),
                 [](const JsonView& tree) {
                   return TreeMoment{tree["root"].as<Digest>(), tree["version"].integer()};
                 }),
          to_set(json["indexes"].strings())};
}

std::string ExportSince::str() const {
  const auto tree_json = [](const TreeMoment& tree) {
    return Json::object({{"root", tree.first_root.hex()}, {"version", tree.version}});
  };
  return Json::object(
             {{"format", 1}, {"trees", Json::array(trees, tree_json)}, {"indexes", indexes}})
      .dump();
}

void ExportSince::expect_base(const Path& mirror) const {
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    const auto held = TreeMoment::of(mirror / tree_prefix(tree));
    if (held && held->first_root != trees[tree].first_root) {
      throw wrong_base(fmt::format("{} is another mirror", mirror.string()));
    }
    if (!held || held->version < trees[tree].version) {
      throw wrong_base(fmt::format("that one has not been imported into {}", mirror.string()));
    }
  }
}

ExportBase ExportBase::read(const Path& file) {
  return in_context("cannot read the earlier export " + file.string(), [&] {
    PartReader input(file);
    TarReader tar(input);
    ExportBase base;
    read_base(tar, base);
    if (base.held.trees.empty() || includes(base.held.trees, 0, &TreeMoment::version)) {
      fail(ErrorKind::usage, "it is not an exported mirror: it has no metadata");
    }
    return base;
  });
}

}  // namespace tfget::inline mirror
