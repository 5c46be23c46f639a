#include "schema/trust/policy.hpp"

#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline trust {

RegistryPolicy RegistryPolicy::parse(std::string_view bytes) {
  const Json document = Json::parse(bytes, "the registry's policy", ErrorKind::integrity);
  const JsonView json = document.view();
  json.expect_format(1);
  return {json["upstream"].boolean(), to_set(json["mixed"].strings()),
          to_set(json["denied"].strings())};
}

std::string RegistryPolicy::str() const {
  Json json = Json::object({{"format", 1}, {"upstream", upstream}, {"mixed", mixed}});
  if (!denied.empty()) {
    json.set("denied", denied);
  }
  return json.dump();
}

}  // namespace tfget::inline trust
