#include "registry/choose/project_source.hpp"

#include "schema/base/ranges.hpp"

namespace tfget::inline choose {

std::string fragment_value(std::string_view fragment, std::string_view key) {
  for (const std::string& pair : split(fragment, '&')) {
    if (const auto [name, value] = cut(pair, "="); name == key) {
      return percent_decode(value);
    }
  }
  return {};
}

std::optional<ProjectSource> ProjectSource::of_checkout(std::string_view location) {
  const auto [address, fragment] = cut(location, "#");
  const auto [scheme, rest] = cut(address, "://");
  const auto [system, transport] = cut(scheme, "+");
  if (address.starts_with("git+") && rest.empty()) {
    throw Error(ErrorKind::usage, "a Git URL needs a scheme",
                "write it as git+ssh://git@HOST/PATH or git+https://HOST/PATH");
  }
  if (rest.empty() || !is_made_of(scheme, "+") || (transport.empty() && scheme != "git")) {
    return std::nullopt;
  }
  if (system != "git" ||
      !includes(Literals{"", "https", "http", "ssh", "git", "file"}, transport)) {
    throw Error(ErrorKind::usage,
                fmt::format("tfget fetches only Git checkouts, and not {}", quoted_input(scheme)),
                "check it out, and name its directory");
  }
  // An @ before the path belongs to the user's name.
  const std::size_t mark = rest.rfind('@');
  const bool has_revision = mark != std::string_view::npos && mark > rest.find('/');
  return ProjectSource{.kind = Kind::git,
                       .url = fmt::format("{}://{}", transport.empty() ? "git" : transport,
                                          rest.substr(0, has_revision ? mark : rest.size())),
                       .subdirectory = fragment_value(fragment, "subdirectory"),
                       .revision = has_revision ? percent_decode(rest.substr(mark + 1)) : ""};
}

ProjectSource ProjectSource::from_json(const JsonView& json) {
  const JsonView checkout = json["vcs_info"];
  const Kind other = json["dir_info"].is_null() ? Kind::archive : Kind::directory;
  return {checkout.is_null() ? other : Kind::git,  json["url"].str(),
          json["subdirectory"].str_or(),           json["dir_info"]["editable"].boolean(),
          checkout["requested_revision"].str_or(), checkout["commit_id"].str_or()};
}

std::string ProjectSource::recorded_url() const {
  const auto [scheme, rest] = cut(url, "://");
  if (scheme == "http" || scheme == "https") {
    return Url::parse(url).recorded();
  }
  // The name of an SSH user is no secret, and the address is of no use without it.
  const auto [login, place] = cut(cut(rest, "/").first, "@");
  return place.empty()
             ? url
             : fmt::format("{}://{}{}", scheme, cut(login, ":").first, rest.substr(login.size()));
}

std::string ProjectSource::str(bool is_exact) const {
  const std::string& at = is_exact ? commit : revision;
  return fmt::format("{}{}{}{}", kind == Kind::git ? "git+" : "", recorded_url(),
                     at.empty() ? "" : "@" + at,
                     subdirectory.empty() ? "" : "#subdirectory=" + subdirectory);
}

Json ProjectSource::to_json(const Digest& sha256) const {
  Json json = Json::object({{"url", recorded_url()}});
  Json details = Json::object();
  if (kind == Kind::archive) {
    details.set("hash", "sha256=" + sha256.hex())
        .set("hashes", Json::object({{"sha256", sha256.hex()}}));
  } else if (kind == Kind::git) {
    details.set("vcs", "git").set("commit_id", commit);
  } else if (is_editable) {
    details.set("editable", true);
  }
  if (!revision.empty()) {
    details.set("requested_revision", revision);
  }
  if (!subdirectory.empty()) {
    json.set("subdirectory", subdirectory);
  }
  constexpr std::array keys{"archive_info", "dir_info", "vcs_info"};
  return std::move(json.set(keys.at(static_cast<std::size_t>(kind)), std::move(details)));
}

Digest ProjectSource::identity() const {
  return Digest::of(fmt::format("{}\n{}", kind == Kind::git ? commit : url, subdirectory));
}

bool is_source_tree(const Candidate& candidate) {
  return candidate.source && candidate.source->kind != ProjectSource::Kind::archive;
}

bool is_source_directory(const Candidate& candidate) {
  return candidate.source && candidate.source->kind == ProjectSource::Kind::directory;
}

Candidate candidate_from(ProjectSource source, const std::string& name,
                         const std::optional<Version>& version, IndexFile file) {
  if (source.kind != ProjectSource::Kind::archive) {
    file = {.filename = source.str(), .sha256 = source.identity()};
    file.url = source.kind == ProjectSource::Kind::directory ? Url::parse(source.url) : Url();
  }
  return {.origin = Origin::direct,
          .build = {.name = name,
                    .version = version.value_or(Version::parse("0")),
                    .tag = {{"py2", "py3"}, {"none"}, {"any"}}},
          .file = std::move(file),
          .is_sdist = true,
          .source = std::make_shared<ProjectSource>(std::move(source)),
          .lacks_version = !version};
}

}  // namespace tfget::inline choose
