#include "registry/server/web/feedback/records.hpp"

#include <array>

#include "registry/server/web/feedback/hardware.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

constexpr int record_format = 1;
constexpr std::size_t longest_spec = 200;

constexpr auto smoke_causes = std::to_array<std::string_view>(
    {"import", "load", "crash", "hang", "cpu-fallback", "wrong-answer", "dependency"});

std::string known_cause(const std::string& cause) {
  try {
    return includes(smoke_causes, cause) ? cause : std::string(to_string(parse_cause(cause)));
  } catch (const Error&) {
    return "error";
  }
}

Host read_hardware(const JsonView& json) {
  if (!json.is_object()) {
    json.reject("must be an object, as `tfget host --json` prints");
  }
  return hardware_of(Host::from_json(json));
}

}  // namespace

Outcome Outcome::from_json(const JsonView& json) {
  json.expect_format_if_given(record_format);
  const std::string& status = json["status"].str();
  const std::string& device = json["device"].str();
  if (status != "passed" && status != "failed") {
    json["status"].reject("must be passed or failed");
  }
  if (device != "gpu" && device != "cpu") {
    json["device"].reject("must be gpu or cpu");
  }
  return {status == "passed", parse_device(device),
          status == "passed" ? "" : known_cause(json["cause"].str_or())};
}

Json Outcome::to_json() const {
  return Json::object({{"format", record_format},
                       {"status", passed ? "passed" : "failed"},
                       {"device", to_string(device)},
                       {"cause", passed ? Json() : Json(known_cause(cause))}});
}

SmokeReport SmokeReport::from_json(const JsonView& json) {
  return {json["sha256"].as<Digest>(), Outcome::from_json(json), read_hardware(json["host"])};
}

Json SmokeReport::to_json() const {
  return outcome.to_json().set("sha256", sha256.hex()).set("host", hardware_of(host).to_json());
}

Requirement BuildRequest::parse_spec(std::string_view text) {
  if (text.size() > longest_spec) {
    fail(ErrorKind::usage, "a spec of {} characters is over the limit of {}", text.size(),
         longest_spec);
  }
  if (text.find_first_of("/\\@;") != std::string_view::npos || contains(text, "===") ||
      text.ends_with(".whl")) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not a project name with optional versions", quoted_input(text)),
                "write it as `tensorflow-gpu==1.12`, with no file, URL, marker or `===`");
  }
  return Requirement::parse(text);
}

BuildRequest BuildRequest::from_json(const JsonView& json) {
  json.expect_format_if_given(record_format);
  return {parse_spec(json["spec"].str()), parse_device(json["device"].str_or("auto")),
          read_hardware(json["host"])};
}

Json BuildRequest::to_json() const {
  return Json::object({{"format", record_format},
                       {"spec", requirement},
                       {"device", to_string(device)},
                       {"host", hardware_of(host).to_json()}});
}

}  // namespace tfget::inline server
