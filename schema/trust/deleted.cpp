#include "schema/trust/deleted.hpp"

#include "schema/base/ranges.hpp"

namespace tfget::inline trust {

Deletion Deletion::from_json(const JsonView& json) {
  return {json["project"].str(),
          json["filename"].str(),
          parse_time(json["time"].str()).value_or(0),
          json["reason"].str(),
          json["routine"].boolean(),
          json["yanked"].optional_str(),
          mapped(json["blobs"].items(), &JsonView::as<Digest>)};
}

Json Deletion::to_json() const {
  return Json::object({{"project", project},
                       {"filename", filename},
                       {"time", format_time(time)},
                       {"reason", reason},
                       {"routine", is_routine},
                       {"yanked", yanked},
                       {"blobs", mapped(blobs, &Digest::hex)}});
}

std::string Deletion::text() const {
  return fmt::format("was deleted on {}: {}", format_date(time), reason);
}

bool Deletion::may_be_in_index(std::string_view path) const {
  return !is_routine && path.starts_with("targets/projects/") &&
         path.ends_with("." + project + ".json");
}

Deletions parse_deletions(std::string_view bytes) {
  const Json document = Json::parse(bytes, "the list of deleted builds", ErrorKind::integrity);
  document.view().expect_format(1);
  Deletions deletions;
  for (const JsonView& build : document.view()["builds"].items()) {
    deletions[build["sha256"].as<Digest>()] = Deletion::from_json(build);
  }
  return deletions;
}

std::string format_deletions(const Deletions& deletions) {
  const auto build_json = [](const Deletions::value_type& build) {
    return build.second.to_json().set("sha256", build.first.hex());
  };
  return Json::object({{"format", 1}, {"builds", Json::array(deletions, build_json)}}).dump();
}

}  // namespace tfget::inline trust
