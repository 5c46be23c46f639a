#include "registry/inspect/artifact_name.hpp"

#include <algorithm>

#include "registry/inspect/pattern.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline inspect {
namespace {

/// Removes each "(1)" with the space before it.
std::string without_copy_marks(std::string name) {
  for (auto open = name.find('('); open != std::string::npos; open = name.find('(', open + 1)) {
    const auto close = name.find(')', open);
    if (close != std::string::npos &&
        parse_uint(std::string_view(name).substr(open + 1, close - open - 1))) {
      const std::size_t start = open > 0 && name[open - 1] == ' ' ? open - 1 : open;
      return without_copy_marks(name.erase(start, close + 1 - start));
    }
  }
  return replace_all(replace_all(name, " - Copy", ""), " copy", "");
}

std::string_view without_archive_ending(std::string_view name) {
  static const Strings endings = {"tar", "gz",  "tgz", "bz2", "tbz2", "xz", "txz",
                                  "zst", "zip", "7z",  "dll", "pyd",  "exe"};
  for (auto dot = name.rfind('.');
       dot != std::string_view::npos && matches_any(endings, name.substr(dot + 1));
       dot = name.rfind('.')) {
    name = name.substr(0, dot);
  }
  return name;
}

/// The first version with a dot in it that begins a word.
std::optional<std::size_t> version_start(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    const bool prefixed = at >= 2 && (text[at - 1] == 'v' || text[at - 1] == 'r');
    const char before = text[at - (prefixed ? 2 : 1)];
    const auto version = NumericVersion::leading(text.substr(at));
    const auto earlier = text.substr(0, at - 1);
    if ((before == '-' || before == '_') && version && version->size() > 1 &&
        !earlier.ends_with("cuda") && !earlier.ends_with("cudnn")) {
      return at;
    }
  }
  return std::nullopt;
}

std::optional<Version> leading_version(std::string_view text) {
  const std::string release = NumericVersion::leading(text)->str();
  std::string_view rest = text.substr(release.size());
  consume(rest, "-");
  if (consume(rest, "rc") && !rest.empty() && is_digit(rest.front())) {
    return Version::try_parse(fmt::format("{}rc{}", release, take_while(rest, is_digit)));
  }
  return Version::try_parse(release);
}

std::string project_in(std::string_view text) {
  static const Strings variants = {"cpu",   "gpu",     "cuda*", "linux*", "win",    "win32",
                                   "win64", "windows", "x86",   "x64",    "amd64",  "aarch64",
                                   "arm64", "avx*",    "sse*",  "shared", "cxx11",  "v",
                                   "r",     "ubuntu*", "cu1*",  "noavx",  "darwin", "macos"};
  Strings kept;
  for (const auto& word : words(text, "-_.+")) {
    if (!kept.empty() && matches_any(variants, word)) {
      break;
    }
    kept.push_back(word);
  }
  return join(kept, "-");
}

}  // namespace

std::string tidy_filename(std::string_view filename) {
  std::string name = without_copy_marks(
      replace_all(replace_all(replace_all(filename, "%2B", "+"), "%2b", "+"), "%20", " "));
  name = cut(name, "?").first;
  std::ranges::replace_if(
      name, [](char c) { return !is_alnum(c) && !contains("._+-!", {&c, 1}); }, '_');
  name.erase(0, name.find_first_not_of(".-"));
  return name.empty() ? "artifact" : name.substr(0, 200);
}

WheelName true_wheel_name(std::string_view filename, const Metadata& metadata, const Tag& inner) {
  std::string stem = tidy_filename(filename);
  stem = stem.ends_with(".zip") && !contains(stem, ".whl") ? stem.substr(0, stem.size() - 4)
                                                           : std::string(cut(stem, ".whl").first);
  WheelName name = WheelName::try_parse(stem + ".whl").value_or(WheelName{.tag = inner});
  // A copy is also marked by a number at the end: x86_64-1.whl, x86_64_2.whl.
  if (parse_uint(name.variant)) {
    name.variant.clear();
  }
  std::string& platform = name.tag.platforms.back();
  const auto last = platform.rfind('_');
  if (last != std::string::npos && last + 2 == platform.size() && is_digit(platform.back())) {
    platform.erase(last);
  }
  const bool known = std::ranges::all_of(name.tag.platforms, [](const std::string& each) {
    const Platform parsed = Platform::parse(each);
    return parsed.os == "any" || !parsed.arch.empty();
  });
  if (!known) {
    name = {.tag = inner};
  }
  name.name = metadata.name;
  name.version = metadata.version;
  return name;
}

NameGuess guess_library_name(std::string_view filename) {
  const std::string lowered = lower(tidy_filename(filename));
  std::string_view text = without_archive_ending(lowered);
  std::optional<Version> version;
  if (const auto [stem, suffix] = cut(text, ".so."); !suffix.empty()) {
    text = stem;
    version = Version::try_parse(suffix);
  } else {
    consume_end(text, ".so");
  }
  if (const auto at = version_start(text)) {
    version = leading_version(text.substr(*at));
    text = text.substr(0, *at);
  }
  const std::string name = project_in(text);
  return {is_project_name(name) ? normal_name(name) : "", version};
}

}  // namespace tfget::inline inspect
