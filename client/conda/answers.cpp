#include "client/conda/answers.hpp"

#include <algorithm>

#include "schema/base/encoding.hpp"
#include "schema/base/secret.hpp"

namespace tfget::inline conda {
namespace {

constexpr std::string_view mask = "*****";

bool is_forge(std::string_view channel) {
  const Strings parts = words(channel, "/");
  return !parts.empty() && parts.back() == "conda-forge";
}

/// The `/t/TOKEN` in a channel's path; empty if there is none.
std::string token_part(const Url& url) {
  return url.is_file() ? "" : std::string(token_in_path(url.path));
}

std::string public_path(const Url& url) {
  std::string path = url.path;
  const std::string token = token_part(url);
  return path.erase(path.find(token), token.size());
}

const Url* nearest_channel(const Url& url, const std::vector<Url>& known) {
  const Url* nearest = nullptr;
  for (const Url& channel : known) {
    const std::string path = public_path(channel);
    if (channel.authority() == url.authority() && public_path(url).starts_with(path) &&
        (nearest == nullptr || path.size() > public_path(*nearest).size())) {
      nearest = &channel;
    }
  }
  return nearest;
}

std::optional<Url> try_url(std::string_view text) {
  return Url::has_scheme(text) ? unless_error([&] { return Url::parse(text); }) : std::nullopt;
}

/// conda's names may also start with an underscore, and its builds hold a plus.
bool is_plain_word(std::string_view text) {
  return !text.empty() && is_alnum(text.back()) && is_made_of(text, "._-+!");
}

std::string text_at(const JsonView& json) {
  return json.is_string() ? json.str() : "";
}

}  // namespace

CondaSettings CondaSettings::from_json(const JsonView& json) {
  const auto list = [&](std::string_view key) {
    Strings values;
    for (const JsonView& item : json[key].items()) {
      values.push_back(text_at(item.is_object() ? item["name"] : item));
    }
    return values;
  };
  const Strings allowed = list("allowlist_channels");
  return {list("channels"), allowed.empty() ? list("whitelist_channels") : allowed,
          list("denylist_channels"), list("pkgs_dirs"), json["offline"].boolean()};
}

bool CondaSettings::may_add_forge() const {
  return !offline && std::ranges::none_of(channels, is_forge) &&
         std::ranges::none_of(denied, is_forge) &&
         (allowed.empty() || std::ranges::any_of(allowed, is_forge));
}

std::optional<Json> conda_document(std::string_view output) {
  if (!output.starts_with('{')) {
    output.remove_prefix(std::min(output.find("\n{"), output.size()));
  }
  return unless_error([&] {
    return Json::parse(output.substr(0, output.rfind('}') + 1), "conda's answer",
                       ErrorKind::unreachable);
  });
}

Url conda_url(std::string_view text, const std::vector<Url>& known) {
  Url url = Url::parse(text);
  const Url* channel = nearest_channel(url, known);
  if (contains(url.credentials, mask)) {
    url.credentials = channel != nullptr ? channel->credentials : "";
  }
  if (const std::string token = token_part(url); contains(percent_decode(token), mask)) {
    url.path.replace(url.path.find(token), token.size(),
                     channel != nullptr ? token_part(*channel) : "");
  }
  return url;
}

std::vector<Url> secret_channels_in(std::string_view text) {
  std::vector<Url> channels;
  for (const std::string& word : words(text, " \t\r\n,[]\"'")) {
    if (const auto url = try_url(word);
        url && (!url->credentials.empty() || !token_part(*url).empty())) {
      channels.push_back(*url);
    }
  }
  return channels;
}

std::vector<Url> secret_channels_in_logins(const JsonView& logins) {
  std::vector<Url> channels;
  for (const auto& [place, login] : logins.members()) {
    auto url = try_url("https://" + place);
    const std::string type = text_at(login["type"]);
    if (url && type == "CondaToken") {
      url->path.insert(0, "/t/" + text_at(login["token"]));
      channels.push_back(*url);
    } else if (url && type == "BasicHTTPAuthentication") {
      url->credentials =
          text_at(login["user"]) + ":" + from_base64(text_at(login["password"])).value_or("");
      channels.push_back(*url);
    }
  }
  return channels;
}

std::optional<CondaPackage> package_from_record(const JsonView& record,
                                                const std::vector<Url>& known) {
  CondaPackage package{.name = text_at(record["name"]),
                       .version = text_at(record["version"]),
                       .build = text_at(record["build"]),
                       .licence = text_at(record["license"]),
                       .depends = record["depends"].strings(),
                       .file = {.sha256 = Digest::try_parse(text_at(record["sha256"]))},
                       .subdir = text_at(record["subdir"])};
  if (!package.file.sha256 || !is_plain_word(package.name) || !try_url(text_at(record["url"]))) {
    return std::nullopt;
  }
  package.file.url = conda_url(record["url"].str(), known);
  package.file.filename = package.file.url.filename();
  const auto number = [&](std::string_view key) {
    return record[key].is_number() ? record[key].size() : 0;
  };
  package.build_number = number("build_number");
  if (number("size") > 0) {
    package.file.size = number("size");
  }
  // Channels count in milliseconds, and mamba in seconds.
  constexpr std::uint64_t year_9999 = 253'402'300'799;
  if (const std::uint64_t time = number("timestamp"); time > 0) {
    package.file.uploaded = static_cast<Time>(time > year_9999 ? time / 1000 : time);
  }
  return is_plain_word(package.file.filename) ? std::optional(package) : std::nullopt;
}

std::vector<JsonView> found_records(const JsonView& answer, const std::string& name) {
  return (answer["result"].is_object() ? answer["result"]["pkgs"] : answer[name]).items();
}

CondaComplaint complaint_in(const std::optional<Json>& answer, const Strings& last_lines) {
  std::string text;
  bool unsatisfiable = false;
  if (answer) {
    const JsonView json = answer->view();
    const std::string exception = text_at(json["exception_name"]);
    unsatisfiable = !json["solver_problems"].is_null() || contains(exception, "Unsatisfiable") ||
                    contains(exception, "PackagesNotFound") ||
                    contains(exception, "ResolvePackageNotFound");
    text = text_at(json["message"]);
    for (const JsonView& entry : json["log_history"].items()) {
      if (const std::string level = text_at(entry["level"]);
          text.empty() && (level == "error" || level == "critical")) {
        text = text_at(entry["message"]);
      }
    }
  }
  constexpr std::size_t lines_shown = 6;
  CondaComplaint complaint{unsatisfiable};
  for (const std::string& line : text.empty() ? last_lines : lines(text)) {
    if (!trim(line).empty() && complaint.lines.size() < lines_shown) {
      complaint.lines.push_back(without_secrets(trim(line)));
    }
  }
  return complaint;
}

}  // namespace tfget::inline conda
