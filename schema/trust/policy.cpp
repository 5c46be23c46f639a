#include "schema/trust/policy.hpp"

#include "schema/base/json.hpp"

namespace tfget {

RegistryPolicy RegistryPolicy::parse(std::string_view bytes) {
  const Json document = Json::parse(bytes, "the registry's policy", ErrorKind::integrity);
  const JsonView json = document.view();
  json.expect_format(1);
  const auto mixed = json["mixed"].strings();
  const auto denied = json["denied"].strings();
  return {json["upstream"].boolean(), {mixed.begin(), mixed.end()}, {denied.begin(), denied.end()}};
}

std::string RegistryPolicy::str() const {
  Json json = Json::object({{"format", 1}, {"upstream", upstream}, {"mixed", mixed}});
  if (!denied.empty()) {
    json.set("denied", denied);
  }
  return json.dump();
}

}  // namespace tfget
