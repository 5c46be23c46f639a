// The operating system, its C and C++ runtimes, and Python.

#include <algorithm>

#include "embedded/distributions_json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/diagnose/parsed_facts.hpp"
#include "schema/model/tag.hpp"

namespace tfget::inline diagnose {
namespace {

struct Release {
  NumericVersion number;
  NumericVersion libc;
  NumericVersion glibcxx;
};

struct Distribution {
  Strings names;
  std::string libc;
  std::vector<Release> releases;
};

Release read_release(const JsonView& row) {
  const auto fields = mapped(row.items(), &JsonView::as<NumericVersion>);
  return {fields.at(0), fields.at(1), fields.at(2)};
}

std::vector<Distribution> read_distributions() {
  const Json document = Json::parse(embedded::distributions_json, "the table of distributions");
  return mapped(document.view()["distributions"].items(), [](const JsonView& row) {
    return Distribution{row["names"].strings(), row["libc"].str(),
                        mapped(row["releases"].items(), read_release)};
  });
}

/// What follows the first `word` that is not part of a longer one.
std::optional<std::string_view> after_word(std::string_view text, std::string_view word) {
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::string_view rest = text.substr(at + word.size());
    if ((at == 0 || !is_alnum(text[at - 1])) && (rest.empty() || !is_alpha(rest.front()))) {
      return rest;
    }
  }
  return std::nullopt;
}

/// The number in " GNU/Linux 10 (buster)" or " Linux release 7.6.1810".
std::optional<NumericVersion> release_number(std::string_view rest) {
  const auto is_gap = [](char c) { return contains(" -:_/)", std::string_view(&c, 1)); };
  for (const char* filler : {"enterprise", "gnu", "linux", "stream", "server", "desktop", "mate",
                             "workstation", "release", "version", "v"}) {
    take_while(rest, is_gap);
    consume(rest, filler);
  }
  return NumericVersion::leading(rest);
}

void take_distribution(std::string_view text, Certainty certainty, ParsedFacts& facts) {
  static const std::vector<Distribution> distributions = read_distributions();
  for (const Distribution& distribution : distributions) {
    for (const std::string& name : distribution.names) {
      const auto rest = after_word(text, name);
      const auto number = rest ? release_number(*rest) : std::nullopt;
      // In running text a bare name may be anyone's: a user, a folder, a host.
      if (!rest || (!number && certainty == Certainty::guessed && trim(text) != name)) {
        continue;
      }
      const auto release = std::ranges::find_if(distribution.releases, [&](const Release& row) {
        return number && (*number)[0] == row.number[0] &&
               (row.number.size() == 1 || (*number)[1] == row.number[1]);
      });
      facts.os.offer("linux", Certainty::named);
      facts.libc_family.offer(distribution.libc, certainty);
      if (release != distribution.releases.end()) {
        facts.libc_version.offer(release->libc, certainty);
        facts.glibcxx.offer(release->glibcxx, certainty);
      }
    }
  }
}

void take_arch(std::string_view text, Certainty certainty, ParsedFacts& facts) {
  for (const char* name : {"x86_64", "amd64", "x64", "aarch64", "arm64", "armv7l", "ppc64le",
                           "s390x", "i686", "i386"}) {
    if (after_word(text, name)) {
      facts.arch.offer(normal_arch(name), certainty);
    }
  }
}

/// Unless it is denied or only asked about.
bool speaks_of_wsl(std::string_view text) {
  return after_word(text, "wsl") && !contains_any(text, {"not ", "no wsl", "without", "[ ]"}) &&
         !text.ends_with(": no") && !text.ends_with(": false") && !text.ends_with('?');
}

/// A person's or a tool's answer to "which system?".
void take_system(std::string_view text, ParsedFacts& facts) {
  take_distribution(text, Certainty::named, facts);
  take_arch(replace_all(text, "x64", " x64"), Certainty::named, facts);
  // No other system numbers its releases so.
  std::string_view number = text;
  consume(number, "linux ");
  if (const auto release = NumericVersion::leading(number);
      release && (*release)[0] >= 14 && number.substr(2).starts_with(".04")) {
    take_distribution(fmt::format("ubuntu {}", number), Certainty::guessed, facts);
  }
  if (contains(text, "linux") || speaks_of_wsl(text)) {
    facts.os.offer("linux", Certainty::named);
  } else if (after_word(text, "windows") || after_word(text, "win")) {
    facts.os.offer("windows", Certainty::named);
  } else if (contains_any(text, {"macos", "mac os", "darwin"})) {
    facts.os.offer("macos", Certainty::named);
  }
}

/// os-release and lsb_release give the name and the number on separate lines.
void read_release_file(Lines lines, ParsedFacts& facts) {
  std::string name;
  std::string number;
  for (const Line& line : lines) {
    const auto [key, value] = cut(line.low, line.has("=") ? "=" : ": ");
    if (key == "id" || key == "distrib_id" || key == "distributor id") {
      name = value;
    } else if (key == "version_id" || key == "distrib_release" || key == "release") {
      number = value;
    }
  }
  take_distribution(fmt::format("{} {}", name, number), Certainty::named, facts);
}

void read_system_name(Lines lines, std::size_t at, ParsedFacts& facts) {
  const Line& line = lines[at];
  for (const char* label :
       {"os platform and distribution", "os platform", "operating system", "os version", "os",
        "pretty_name", "platform", "distribution", "system:", "操作系统"}) {
    if (const auto answer = answer_to(lines, at, label)) {
      take_system(lower(*answer), facts);
      return;
    }
  }
  // Compilers, kernels and packages carry the name of a distribution with numbers of their own,
  // and Python takes Ubuntu for the Debian that it came from.
  if (line.has_any(
          {"gcc", "g++", "c++", "cc (", "clang", "glibc", " smp ", "with-debian", "e.g."})) {
    return;
  }
  take_distribution(line.low, Certainty::guessed, facts);
  if (line.has_any({"windows 7", "windows 8", "windows 10", "windows 11", "windows server",
                    "microsoft windows", ":\\"}) ||
      std::ranges::any_of(
          Literals{"win7", "win10", "win11", "win 10", "win 11", "windows10", "windows11"},
          [&](std::string_view name) { return after_word(line.low, name).has_value(); })) {
    facts.os.offer("windows", Certainty::guessed);
  }
}

/// WSL, where advice on drivers differs, and a Jetson's system.
void read_special_system(const Line& line, ParsedFacts& facts) {
  if (line.has_any({"microsoft-standard", "/usr/lib/wsl/"}) || speaks_of_wsl(line.low)) {
    facts.os.offer("linux", Certainty::named);
    if (facts.within.empty()) {
      facts.within.emplace(line.has_any({"wsl1", "wsl 1"}) ? "wsl1" : "wsl2");
    }
  }
  if (after_word(line.low, "tegra") || after_word(line.low, "jetson") ||
      after_word(line.low, "jetpack") || line.has(" (release), revision:")) {
    facts.os.offer("linux", Certainty::named);
    facts.arch.offer("aarch64", Certainty::guessed);
  }
}

void read_kernel(const Line& line, ParsedFacts& facts) {
  const auto platform =
      line.after_label(line.low.starts_with("python") ? "python platform" : "platform");
  if ((line.low.starts_with("linux ") && line.has(" #")) || line.has("system=linux") ||
      (platform && platform->starts_with("Linux"))) {
    facts.os.offer("linux", Certainty::printed);
    take_arch(line.low, Certainty::printed, facts);
  } else if (line.low.starts_with("darwin ")) {
    facts.os.offer("macos", Certainty::printed);
    take_arch(line.low, Certainty::printed, facts);
  } else if (platform) {
    take_system(lower(*platform), facts);
  }
  // lscpu's first line in any language, or the answer of `uname -m`.
  const std::string_view value = trim(line.has(":") ? cut(line.low, ":").second : line.low);
  if (!contains(value, " ") && !contains(value, "-") && !contains(value, "/")) {
    take_arch(value, Certainty::printed, facts);
  }
  if (line.has_any({"cpu op-mode", "bogomips"})) {
    facts.os.offer("linux", Certainty::guessed);
  }
}

void take_libc(const char* family, std::optional<NumericVersion> version, ParsedFacts& facts) {
  facts.os.offer("linux", Certainty::printed);
  facts.libc_family.offer(family, Certainty::printed);
  facts.libc_version.offer(std::move(version), Certainty::printed);
}

void read_libc(Lines lines, std::size_t at, ParsedFacts& facts) {
  const Line& line = lines[at];
  if (line.low.starts_with("ldd (") || line.low.starts_with("gnu c library")) {
    take_libc("glibc", NumericVersion::leading(words(line.low).back()), facts);
  } else if (line.low.starts_with("musl libc")) {
    take_libc("musl",
              at + 1 < lines.size() ? version_after(lines[at + 1], "version") : std::nullopt,
              facts);
    take_arch(line.low, Certainty::printed, facts);
  } else if (line.has("ld-musl-")) {
    take_libc("musl", std::nullopt, facts);
  } else if (line.after_label("libc version") && line.has("glibc-")) {
    take_libc("glibc", std::nullopt, facts);
    facts.glibc_by_python = version_after(line, "glibc-");
  } else if (line.has("-with-glibc") && !facts.glibc_by_python) {
    take_libc("glibc", std::nullopt, facts);
    facts.glibc_by_python = version_after(line, "-with-glibc");
  } else if (const auto version =
                 line.after_label(line.has("glibc version") ? "glibc version" : "glibc");
             version && NumericVersion::try_parse(*version)) {
    take_libc("glibc", NumericVersion::try_parse(*version), facts);
  }
}

/// The highest in a list of versions. An error names a version that is needed, and is no list.
void read_glibcxx(Lines lines, ParsedFacts& facts) {
  std::optional<NumericVersion> highest;
  for (const Line& line : lines) {
    if (!line.low.starts_with("glibcxx_") || line.has("not found")) {
      continue;
    }
    for (const std::string& word : words(line.low)) {
      highest = std::max(highest, NumericVersion::try_parse(cut(word, "glibcxx_").second));
    }
  }
  if (highest) {
    facts.os.offer("linux", Certainty::guessed);
    facts.glibcxx.offer(highest, Certainty::printed);
  }
}

std::optional<NumericVersion> python_version(std::string_view text) {
  auto version = NumericVersion::leading(text);
  const bool fits = version && version->size() > 1 && ((*version)[0] == 2 || (*version)[0] == 3);
  return fits ? version : std::nullopt;
}

/// "3.10", ": v3.10", "==3.10" or "(Python 3.10.4)".
std::optional<NumericVersion> typed_python(std::string_view text) {
  const auto is_gap = [](char c) { return contains(" :=-([", std::string_view(&c, 1)); };
  for (const char* filler :
       {"version", "is", "anaconda", "conda", "cpython", "python", "py", "v", ""}) {
    take_while(text, is_gap);
    consume(text, filler);
  }
  return python_version(text);
}

/// lib/python3.6/site-packages, or Python36\lib on Windows.
void read_python_path(const Line& line, ParsedFacts& facts) {
  facts.python.offer(python_version(cut(line.low, "/lib/python").second), Certainty::guessed);
  std::string_view folder = cut(line.low, "\\python\\python").second;
  folder = folder.empty() ? cut(line.low, "\\python").second : folder;
  if (const auto digits = take_while(folder, is_digit); digits.size() > 1) {
    facts.python.offer(python_version(fmt::format("{}.{}", digits[0], digits.substr(1))),
                       Certainty::guessed);
  }
  if (line.has_any({"/home/", "/usr/lib/", "/usr/local/lib/"}) && line.has("-packages/")) {
    facts.os.offer("linux", Certainty::guessed);
  }
}

void read_python(Lines lines, std::size_t at, ParsedFacts& facts) {
  const Line& line = lines[at];
  for (const char* label : {"python version", "python"}) {
    if (const auto answer = answer_to(lines, at, label)) {
      facts.python.offer(typed_python(lower(*answer)), Certainty::printed);
    }
  }
  // Not the end of a package's name, as in opencv-python.
  if (const auto rest = after_word(line.low, "python"); rest && !line.has("-python")) {
    facts.python.offer(typed_python(*rest), Certainty::guessed);
  }
  read_python_path(line, facts);
  // The banner says "win32" of 64-bit Pythons too.
  if (line.has("[msc v.")) {
    facts.os.offer("windows", Certainty::printed);
    take_arch(line.has("(intel)") ? "i686" : std::string_view(line.low), Certainty::printed, facts);
  } else if (line.low.ends_with("] on linux") || line.low.ends_with("] on linux2")) {
    facts.os.offer("linux", Certainty::printed);
  } else if (line.low.ends_with(" on darwin")) {
    facts.os.offer("macos", Certainty::printed);
  }
  facts.python_is_32_bit |= line.has_any({"32 bit (intel)", "(32-bit runtime)"});
}

}  // namespace

void read_system(Lines lines, ParsedFacts& facts) {
  read_release_file(lines, facts);
  read_glibcxx(lines, facts);
  for (std::size_t at = 0; at < lines.size(); ++at) {
    read_system_name(lines, at, facts);
    read_special_system(lines[at], facts);
    read_kernel(lines[at], facts);
    read_libc(lines, at, facts);
    read_python(lines, at, facts);
  }
}

}  // namespace tfget::inline diagnose
