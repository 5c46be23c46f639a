#include "registry/inspect/secrets.hpp"

#include <algorithm>

#include "schema/archive/members.hpp"
#include "schema/archive/zip.hpp"
#include "schema/base/file.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::string_view token_secret = "a registry's token";
constexpr std::string_view plain_settings = "the settings of a .env file";

/// Code that only reads or writes keys names the mark too, so the key itself must follow it.
bool holds_private_key(std::string_view text) {
  constexpr std::size_t shortest_line = 40;
  constexpr std::size_t longest_headers = 200;
  for (const std::string_view mark : {"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"}) {
    for (std::string_view rest = cut(text, mark).second; !rest.empty();
         rest = cut(rest, mark).second) {
      const std::string_view before = text.substr(0, text.size() - rest.size() - mark.size());
      const std::string_view line =
          before.substr(before.size() - std::min<std::size_t>(before.size(), 24));
      const Strings parts = words(
          cut(rest.substr(0, longest_headers + shortest_line), "-----").first, " \t\r\n\\\"'");
      if (contains(line, "-----BEGIN ") && std::ranges::any_of(parts, [&](const std::string& part) {
            return part.size() >= shortest_line && is_made_of(part, "+/=");
          })) {
        return true;
      }
    }
  }
  return false;
}

bool sets_a_variable(std::string_view text) {
  return std::ranges::any_of(lines(text), [](const std::string& line) {
    return !trim(line).starts_with('#') && !trim(cut(line, "=").second).empty();
  });
}

/// By its folders, after the first, which is named after the project and may be called anything.
bool is_among_samples(std::string_view path) {
  const Strings parts = words(lower(path), "/");
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::string& part = parts[index];
    if (index + 1 == parts.size()
            ? part.starts_with("test_")
            : part == "tests" ||
                  (index > 0 && includes(Literals{"test", "testing", "testdata", "test_data",
                                                  "fixtures", "example", "examples", "demo",
                                                  "demos", "doc", "docs", "dummyserver"},
                                         part))) {
      return true;
    }
  }
  return false;
}

/// As in https://user:password@host/, but not with a variable in the password's place.
bool has_login(std::string_view line) {
  const auto [login, host] = cut(cut(cut(line, "://").second, "/").first, "@");
  const std::string_view password = cut(login, ":").second;
  return !host.empty() && !password.empty() && !contains_any(password, {"$", "{", " "});
}

bool is_dotenv_file(const std::string& name) {
  return (name.ends_with(".env") || name.starts_with(".env.")) &&
         !contains_any(name, {"example", "sample", "template", "dist", "default"});
}

bool sets_a_secret(const std::string& line) {
  const auto [name, value] = cut(line, "=");
  return sets_a_variable(line) &&
         (has_login(value) ||
          contains_any(lower(name), {"key", "token", "secret", "pass", "pwd", "auth", "credential",
                                     "dsn", "hook", "cookie"}));
}

}  // namespace

std::string secret_in(std::string_view path, std::string_view content) {
  const std::string name = lower(base_name(path));
  if (holds_token(content)) {
    return std::string(token_secret);
  }
  if (is_dotenv_file(name) && sets_a_variable(content)) {
    return std::string(std::ranges::any_of(lines(content), sets_a_secret)
                           ? "a secret among the settings of a .env file"
                           : plain_settings);
  }
  if (includes(Literals{".pypirc", ".netrc", "_netrc"}, name) && contains(content, "password")) {
    return "a password";
  }
  if ((name == "metadata" || name == "pkg-info") &&
      std::ranges::any_of(lines(content), [](const std::string& line) {
        return line.starts_with("Requires-Dist:") && has_login(line);
      })) {
    return "a password in the URL of a dependency";
  }
  return holds_private_key(content) ? "a private key" : "";
}

std::vector<PackedSecret> secrets_in(const Artifact& artifact) {
  std::vector<PackedSecret> found;
  const auto look_at = [&](const std::string& name, std::string_view content) {
    if (std::string what = secret_in(name, content); !what.empty()) {
      const bool is_doubtful =
          what == plain_settings || (what != token_secret && is_among_samples(name));
      found.push_back({name, std::move(what), is_doubtful});
    }
  };
  const File file = File::open(artifact.file());
  if (artifact.is_wheel()) {
    const Zip wheel(file);
    for (const ZipEntry& entry : wheel.entries()) {
      if (entry.size <= limits::mib) {
        look_at(entry.name, wheel.read(entry, limits::mib));
      }
    }
  } else if (artifact.kind() == ArtifactKind::sdist) {
    ExtractionLimit allowance(file.size());
    MemberReader reader(file, allowance);
    while (const auto member = reader.next()) {
      if (member->type == Member::Type::file && member->size <= limits::mib) {
        std::string content;
        reader.content().drain([&](std::string_view piece) { content += piece; });
        look_at(member->name, content);
      }
    }
  }
  return found;
}

}  // namespace tfget::inline inspect
