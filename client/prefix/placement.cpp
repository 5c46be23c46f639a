#include "client/prefix/placement.hpp"

#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline prefix {
namespace {

std::string inside(std::string path) {
  check_archive_path(path);
  return path;
}

}  // namespace

PrefixPlacement PrefixPlacement::from_json(const JsonView& json) {
  json.expect_format(1);
  PrefixPlacement placement{.layout = json["layout"].str_or()};
  for (const auto& [path, file] : json["files"].members()) {
    const auto content = from_base64(file["content"].str_or());
    if (!content) {
      file["content"].reject("is not base64");
    }
    placement.files[inside(path)] = {file["from"].str_or(), file["link"].str_or(), *content};
  }
  placement.folders = to_set(mapped(json["folders"].strings(), inside));
  placement.runtimes = to_set(json["runtimes"].strings());
  placement.entry = json["entry"].is_null() ? "" : inside(json["entry"].str());
  return placement;
}

Json PrefixPlacement::to_json() const {
  Json all = Json::object();
  for (const auto& [path, file] : files) {
    if (!file.from.empty()) {
      all.set(path, Json::object({{"from", file.from}}));
    } else if (!file.link.empty()) {
      all.set(path, Json::object({{"link", file.link}}));
    } else {
      all.set(path, Json::object({{"content", to_base64(file.content)}}));
    }
  }
  return Json::object({{"format", 1},
                       {"folders", folders},
                       {"layout", Json::or_null(layout)},
                       {"entry", Json::or_null(entry)},
                       {"runtimes", runtimes}})
      .set("files", std::move(all));
}

}  // namespace tfget::inline prefix
