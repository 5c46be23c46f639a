#include "schema/trust/index.hpp"

#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline trust {
namespace {

Time read_time(const JsonView& json) {
  const auto time = parse_time(json.str());
  if (!time) {
    json.reject("is not a time");
  }
  return *time;
}

Json read_publishers(std::string_view bytes) {
  Json document = Json::parse(bytes, "the list of publishers", ErrorKind::integrity);
  document.view().expect_format(1);
  return document;
}

ListedBuild read_build(const JsonView& json, std::string_view name, const Publishers& publishers) {
  const auto publisher = publishers.find(json["publisher"].str());
  if (publisher == publishers.end()) {
    json["publisher"].reject("is not an enrolled publisher");
  }
  ListedBuild build{{publisher->first, read_time(json["published"]), json["yanked"].optional_str(),
                     json["turn"].is_null() ? 0 : json["turn"].integer(), json["origin"].str_or(),
                     json["from_index"].boolean()},
                    SignedStatement::verify(json["envelope"], publisher->second)};
  if (build.statement().build.name != name) {
    json.reject(fmt::format("was signed as a build of {}", build.statement().build.name));
  }
  return build;
}

}  // namespace

std::string project_target(std::string_view name) {
  return fmt::format("projects/{}.json", name);
}

std::optional<std::string> project_of_target(std::string_view target) {
  if (!consume(target, "projects/") || !consume_end(target, ".json")) {
    return std::nullopt;
  }
  return is_project_name(target) ? std::optional<std::string>(target) : std::nullopt;
}

Publishers parse_publishers(std::string_view bytes) {
  const Json document = read_publishers(bytes);
  return document.view()["publishers"].table(
      [](const JsonView& entry) { return PublicKey::from_json(entry["key"]); });
}

std::string Revocation::text(std::string_view publisher) const {
  return fmt::format("its publisher {} was revoked on {}: {}", publisher, format_date(time),
                     reason);
}

Revocations parse_revocations(std::string_view bytes) {
  const Json document = read_publishers(bytes);
  Revocations revocations;
  for (const auto& [name, entry] : document.view()["publishers"].members()) {
    if (const JsonView revoked = entry["revoked"]; !revoked.is_null()) {
      revocations[name] = {read_time(revoked["time"]), revoked["reason"].str()};
    }
  }
  return revocations;
}

std::string format_publishers(const Publishers& publishers, const Revocations& revocations) {
  Json entries = Json::object();
  for (const auto& [name, key] : publishers) {
    Json entry = Json::object({{"key", key.to_json()}});
    if (const auto revoked = revocations.find(name); revoked != revocations.end()) {
      entry.set("revoked", Json::object({{"time", format_time(revoked->second.time)},
                                         {"reason", revoked->second.reason}}));
    }
    entries.set(name, std::move(entry));
  }
  return Json::object({{"format", 1}, {"publishers", entries}}).dump();
}

std::vector<ListedBuild> parse_project_index(std::string_view bytes, std::string_view name,
                                             const Publishers& publishers) {
  const Json document =
      Json::parse(bytes, fmt::format("the index of {}", name), ErrorKind::integrity);
  document.view().expect_format(1);
  auto items = document.view()["builds"].items();
  extend(items, document.view()["sdists"].items());
  std::vector<std::optional<ListedBuild>> checked(items.size());
  parallel_for(items.size(), [&](std::size_t index) {
    checked[index] = read_build(items[index], name, publishers);
  });
  return mapped(checked, [](std::optional<ListedBuild>& build) { return std::move(*build); });
}

std::string format_project_index(std::string_view name, const std::vector<IndexedBuild>& builds) {
  Json binaries = Json::array();
  Json sdists = Json::array();
  for (const auto& [listing, envelope, is_sdist] : builds) {
    Json json = Json::object({{"publisher", listing.publisher},
                              {"published", format_time(listing.published)},
                              {"yanked", listing.yanked},
                              {"envelope", envelope}});
    if (listing.turn != 0) {
      json.set("turn", listing.turn);
    }
    if (!listing.origin.empty()) {
      json.set("origin", listing.origin).set("from_index", listing.is_from_index);
    }
    (is_sdist ? sdists : binaries).push(std::move(json));
  }
  Json index = Json::object({{"format", 1}, {"name", name}});
  if (includes(builds, true, &IndexedBuild::is_sdist)) {
    index.set("sdists", std::move(sdists));
  }
  return index.set("builds", std::move(binaries)).dump();
}

}  // namespace tfget::inline trust
