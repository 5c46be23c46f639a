#include "schema/trust/policy.hpp"

#include <algorithm>
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline trust {

RegistryPolicy RegistryPolicy::parse(std::string_view bytes) {
  const Json document = Json::parse(bytes, "the registry's policy", ErrorKind::integrity);
  const JsonView json = document.view();
  json.expect_format(1);
  return {json["upstream"].boolean(),
          to_set(json["mixed"].strings()),
          to_set(json["denied"].strings()),
          to_set(json["only"].strings()),
          to_set(json["blocked"].strings()),
          json["min_age"].is_null() ? 0 : json["min_age"].integer(),
          json["beside"].table(&JsonView::str)};
}

std::string RegistryPolicy::str() const {
  Json json = Json::object({{"format", 1}, {"upstream", upstream}, {"mixed", mixed}});
  for (const auto& [key, list] :
       {std::pair("denied", &denied), std::pair("only", &only), std::pair("blocked", &blocked)}) {
    if (!list->empty()) {
      json.set(key, *list);
    }
  }
  if (!beside.empty()) {
    json.set("beside", beside);
  }
  if (min_age > 0) {
    json.set("min_age", min_age);
  }
  return json.dump();
}

bool RegistryPolicy::denies(const std::string& name) const {
  const auto fits = [&](const std::string& pattern) { return fits_pattern(name, pattern); };
  return !mixed.contains(name) &&
         (std::ranges::any_of(denied, fits) || (!only.empty() && std::ranges::none_of(only, fits)));
}

std::string RegistryPolicy::holds_back(const std::string& name, const Version& version,
                                       std::optional<Time> uploaded, Time now) const {
  for (const std::string& text : blocked) {
    if (text.starts_with(name)) {
      if (const auto rule = Requirement::parse(text);
          rule.name == name && rule.specifiers.contains(version)) {
        return fmt::format("the registry's administrator has blocked {}", text);
      }
    }
  }
  return min_age > 0 && uploaded && now < *uploaded + min_age
             ? fmt::format("it is too new: the registry holds it back until {}",
                           format_time(*uploaded + min_age))
             : "";
}

}  // namespace tfget::inline trust
