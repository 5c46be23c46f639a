#include "registry/inspect/secrets.hpp"

#include <algorithm>

#include "schema/archive/members.hpp"
#include "schema/base/file.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline inspect {
namespace {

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

bool is_among_samples(std::string_view path) {
  return std::ranges::any_of(words(lower(path), "/._-"), [](const std::string& word) {
    return includes(Literals{"test", "tests", "testing", "testdata", "fixtures", "example",
                             "examples", "doc", "docs", "dummyserver"},
                    word);
  });
}

}  // namespace

std::string secret_in(std::string_view path, std::string_view content) {
  const std::string name = lower(base_name(path));
  if ((name == ".env" || name.starts_with(".env.")) &&
      !contains_any(name, {"example", "sample", "template", "dist", "default"}) &&
      sets_a_variable(content)) {
    return "the settings of a .env file";
  }
  if ((name == ".pypirc" || name == ".netrc") && contains(content, "password")) {
    return "a password";
  }
  if (holds_token(content)) {
    return "a registry's token";
  }
  return holds_private_key(content) ? "a private key" : "";
}

std::vector<PackedSecret> secrets_in(const Artifact& artifact) {
  std::vector<PackedSecret> found;
  if (!artifact.is_wheel() && artifact.kind() != ArtifactKind::sdist) {
    return found;
  }
  const File file = File::open(artifact.file());
  ExtractionLimit allowance(file.size());
  MemberReader reader(file, allowance);
  while (const auto member = reader.next()) {
    if (member->type != Member::Type::file || member->size > limits::mib) {
      continue;
    }
    std::string content;
    reader.content().drain([&](std::string_view piece) { content += piece; });
    if (std::string what = secret_in(member->name, content); !what.empty()) {
      // The first folder is named after the project, which may be called anything.
      const auto [top, rest] = cut(member->name, "/");
      found.push_back({member->name, std::move(what), is_among_samples(rest) || top == "tests"});
    }
  }
  return found;
}

}  // namespace tfget::inline inspect
