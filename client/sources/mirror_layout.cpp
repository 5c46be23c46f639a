#include "client/sources/mirror_layout.hpp"

#include <algorithm>

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline sources {
namespace {

constexpr std::size_t id_digits = 32;

bool is_metadata(std::string_view inner) {
  if (inner == "root.json" || inner == inventory_name) {
    return true;
  }
  try {
    check_archive_path(inner);
  } catch (const Error&) {
    return false;
  }
  return inner.starts_with("metadata/") || inner.starts_with("targets/");
}

}  // namespace

std::string tree_prefix(std::size_t tree) {
  return tree == 0 ? "" : fmt::format("more/{}/", tree);
}

std::vector<BlobId> blobs_of(const Statement& statement) {
  return {statement.artifact, statement.manifest};
}

std::optional<MirrorPath> MirrorPath::try_parse(std::string_view path) {
  MirrorPath parsed;
  for (std::size_t tree = 1; tree < most_mirror_trees && parsed.tree == 0; ++tree) {
    parsed.tree = consume(path, tree_prefix(tree)) ? tree : 0;
  }

  if (const auto digest = Digest::try_parse(path.substr(path.rfind('/') + 1));
      digest && BlobId{*digest}.path() == path) {
    parsed.blob = digest;
  }
  return parsed.blob || is_metadata(path) ? std::optional(parsed) : std::nullopt;
}

std::optional<MirrorMarker> MirrorMarker::read(const Path& folder) {
  const Path path = folder / marker_name;
  return is_file(path) ? std::optional(parse(read_text(path), path.string())) : std::nullopt;
}

MirrorMarker MirrorMarker::parse(std::string_view text, std::string_view what) {
  const Json json = Json::parse(text, what);
  json.view().expect_format(1);
  const JsonView id = json.view()["id"];
  if (id.str().size() != id_digits || !std::ranges::all_of(id.str(), is_alnum)) {
    id.reject("is not a mirror's id");
  }
  return {id.str()};
}

std::string MirrorMarker::str() const {
  return Json::object({{"format", 1}, {"id", id}}).pretty();
}

Inventory Inventory::parse(std::string_view text, std::string_view what) {
  const Json json = Json::parse(text, what, ErrorKind::integrity);
  json.view().expect_format(1);
  Inventory inventory{to_set(mapped(json.view()["builds"].items(), &JsonView::as<Digest>))};
  for (const auto& [path, since] : json.view()["superseded"].members()) {
    inventory.superseded[path] = since.integer();
  }
  return inventory;
}

std::string Inventory::str() const {
  Json times = Json::object();
  for (const auto& [path, since] : superseded) {
    times.set(path, since);
  }
  return Json::object({{"format", 1}, {"superseded", times}})
      .set("builds", Json::array(builds, std::mem_fn(&Digest::hex)))
      .dump();
}

}  // namespace tfget::inline sources
