// A recipe as a script and as JSON. A template has {{placeholders}}, and the lines
// `%if CONDITION`, `%else` and `%end`.

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/diagnose/recipe/draft.hpp"
#include "schema/diagnose/recipe/recipe.hpp"

namespace tfget::inline diagnose {
namespace {

bool is_windows(const Recipe& recipe) {
  return recipe.settings.flags.contains("windows");
}

/// One pass, so that no value is itself taken for a placeholder.
std::string fill(std::string_view text, const Values& values) {
  std::string filled;
  while (contains(text, "{{")) {
    const auto [before, rest] = cut(text, "{{");
    const auto [name, after] = cut(rest, "}}");
    filled.append(before).append(values.at(std::string(name)));
    text = after;
  }
  return filled.append(text);
}

std::string render(std::string_view text, const Flags& flags, const Values& values) {
  std::string script;
  std::vector<bool> taken;
  for (const std::string& line : lines(text)) {
    std::string_view rest = line;
    if (consume(rest, "%if ")) {
      taken.push_back(meets(flags, rest));
    } else if (line == "%else") {
      taken.back().flip();
    } else if (line == "%end") {
      taken.pop_back();
    } else if (std::count(taken.begin(), taken.end(), false) == 0) {
      script.append(fill(line, values)).append("\n");
    }
  }
  return script;
}

/// One line of printable ASCII, which no shell reads past and no code page changes.
std::string comment(std::string_view text) {
  std::string line = "# " + printable(text);
  std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~'; }, '?');
  return line;
}

Strings capabilities_of(const Build& build) {
  return mapped(build.sass, &GpuTarget::str);
}

std::string describe(const Host& host) {
  Strings facts{host.cpu, host.libc ? host.libc->str() : ""};
  for (const Gpu& gpu : host.gpus) {
    facts.emplace_back(
        trim(gpu.name + (gpu.cc ? fmt::format(" (compute {})", gpu.cc->str()) : "")));
  }
  facts.push_back(host.driver ? "driver " + host.driver->str() : "");
  std::erase(facts, "");
  return facts.empty() ? host.os : join(facts, ", ");
}

std::string summary_of(const Recipe& recipe) {
  const Build& build = recipe.build;
  const auto& [flags, values, lists, answers, refusals] = recipe.settings;
  Strings text{fmt::format("Builds {} ({}), and publishes it. Written by `tfget recipe`.",
                           build.title(), build.tag.str())};
  for (std::size_t index = 0; index < recipe.hosts.size(); ++index) {
    text.push_back(fmt::format("  For {}: {}", host_label(recipe.hosts, index),
                               describe(recipe.hosts[index])));
  }
  text.push_back(fmt::format("  Tools: {}, {} {}, Python {}",
                             flags.contains("cmake") ? "CMake" : "Bazel " + recipe.bazel.str(),
                             values.at("compiler"), join(recipe.compilers, " or "),
                             recipe.python.str()));
  text.push_back("  CPU: " + isa_labels(build.isa));
  if (build.cuda && build.cudnn) {
    text.push_back(fmt::format("  GPU: compute {}; CUDA {}; cuDNN {}{}",
                               join(capabilities_of(build), ", "), build.cuda->str(),
                               build.cudnn->str(),
                               values.contains("nccl") ? "; NCCL " + values.at("nccl") : ""));
  }
  for (const std::string& note : recipe.notes) {
    text.push_back("  Note: " + note);
  }
  return join(mapped(text, comment), "\n");
}

/// The book's own values, and the recipe's choices. None of them holds text from a host.
Values values_of(const Recipe& recipe) {
  const Build& build = recipe.build;
  const std::string& arch = recipe.hosts.front().arch;
  const std::string digits = replace_all(recipe.python.str(), ".", "");
  Values values = recipe.settings.values;
  values["compilers"] = join(recipe.compilers, " ");
  values.insert({{"version", build.version.str()},
                 {"major", std::to_string(build.version.part(0))},
                 {"wheel_name", replace_all(build.name, "-", "_")},
                 {"archive", fmt::format("{}-{}-{}-{}-{}", build.name, build.cuda ? "gpu" : "cpu",
                                         recipe.hosts.front().os, arch, build.version.str())},
                 {"arch", arch},
                 {"python", recipe.python.str()},
                 {"python_digits", digits},
                 {"python_tag", "cp" + digits},
                 {"bazel", recipe.bazel.str()},
                 {"cpu_flags", join(recipe.cpu_flags, " ")},
                 {"isa", join(build.isa, " ")},
                 {"glibc", build.glibc.value_or(NumericVersion()).str()},
                 {"glibcxx", build.glibcxx.value_or(NumericVersion()).str()}});
  if (build.cuda && build.cudnn) {
    values.insert({{"cuda", build.cuda->str()},
                   {"cuda_dashed", replace_all(build.cuda->str(), ".", "-")},
                   {"cuda_release", cuda_toolkit(*build.cuda).release.str()},
                   {"cudnn", build.cudnn->str()},
                   {"cudnn_major", std::to_string((*build.cudnn)[0])},
                   {"capabilities", join(capabilities_of(build), ",")}});
  }
  return values;
}

Flags flags_of(const Recipe& recipe) {
  const Build& build = recipe.build;
  Flags flags = recipe.settings.flags;
  if (!build.isa.empty()) {
    flags.emplace("isa");
  }
  if (build.glibc && !build.unknown.contains("glibc")) {
    flags.insert({"glibc-limit", "limits"});
  }
  if (build.glibcxx && !build.unknown.contains("glibcxx")) {
    flags.insert({"glibcxx-limit", "limits"});
  }
  return flags;
}

}  // namespace

std::string recipe_script(const Recipe& recipe) {
  const bool windows = is_windows(recipe);
  Values values = values_of(recipe);
  for (const auto& [name, items] : recipe.settings.lists) {
    Strings quoted;
    for (const std::string& item : items) {
      const std::string word = fill(item, values);
      quoted.push_back(windows ? fmt::format("'{}'", replace_all(word, "'", "''"))
                               : posix_quote(word));
    }
    values[name] = join(quoted, " ");
  }
  // An answer may name the script's variables, which both shells expand in double quotes.
  Strings answers;
  for (const auto& [name, answer] : recipe.settings.answers) {
    const std::string value = fill(answer, values);
    answers.push_back(windows ? fmt::format("$env:{} = \"{}\"", name, value)
                              : fmt::format("export {}=\"{}\"", name, value));
  }
  values["answers"] = join(answers, "\n");
  values["summary"] = summary_of(recipe);
  const RecipeBook& book = recipe_book();
  return render(windows ? book.powershell_template : book.bash_template, flags_of(recipe), values);
}

Json recipe_json(const Recipe& recipe) {
  const Values values = values_of(recipe);
  const bool cmake = recipe.settings.flags.contains("cmake");
  Json answers = Json::object();
  for (const auto& [name, answer] : recipe.settings.answers) {
    answers.set(name, fill(answer, values));
  }
  return Json::object({{"build", recipe.build.to_json()},
                       {"python", recipe.python},
                       {"bazel", cmake ? Json() : Json(recipe.bazel)},
                       {"compiler", Json::object({{"name", values.at("compiler")},
                                                  {"versions", recipe.compilers}})},
                       {"nccl", lookup(values, "nccl")},
                       {"cpu_flags", recipe.cpu_flags},
                       {"configure", answers},
                       {"notes", recipe.notes},
                       {"shell", is_windows(recipe) ? "powershell" : "bash"},
                       {"script", recipe_script(recipe)}});
}

}  // namespace tfget::inline diagnose
