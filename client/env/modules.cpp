#include "client/env/modules.hpp"

#include <algorithm>
#include <set>

#include "schema/base/text.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline env {
namespace {

/// Another encoding could make code of what reads here as a comment.
bool names_an_odd_encoding(const Strings& source) {
  for (std::size_t i = 0; i < std::min<std::size_t>(source.size(), 2); ++i) {
    const std::string line = lower(source[i]);
    const std::string_view named = cut(line, "coding").second;
    const Strings name = named.starts_with(':') || named.starts_with('=')
                             ? words(named.substr(1), " \t*")
                             : Strings{"utf8"};
    if (name.empty() || (name[0] != "utf-8" && name[0] != "utf8" && name[0] != "ascii")) {
      return true;
    }
  }
  return false;
}

/// The lines that are neither blank, a comment nor a docstring, each with its indent and with
/// double quotes made single. Nothing if it cannot be sure which those are.
std::optional<Strings> statements_of(std::string_view source) {
  consume(source, "\xef\xbb\xbf");
  const Strings all = lines(source);
  Strings statements;
  std::string open_quotes;
  for (const std::string& line : all) {
    std::string_view rest = trim(line);
    if (open_quotes.empty() && (rest.starts_with(R"(""")") || rest.starts_with("'''"))) {
      open_quotes = rest.substr(0, 3);
      rest.remove_prefix(3);
    } else if (open_quotes.empty() && !rest.empty() && !rest.starts_with('#')) {
      statements.push_back(replace_all(cut(line, "#").first, "\"", "'"));
    }
    if (!open_quotes.empty() && contains(rest, "\\")) {
      return std::nullopt;
    }
    if (!open_quotes.empty() && contains(rest, open_quotes)) {
      if (!trim(cut(cut(rest, open_quotes).second, "#").first).empty()) {
        return std::nullopt;
      }
      open_quotes.clear();
    }
  }
  return names_an_odd_encoding(all) ? std::nullopt : std::optional(std::move(statements));
}

std::string without_spaces(std::string_view statement) {
  return join(words(statement), "");
}

bool is_part_of_a_declaration(std::string_view line) {
  static const std::set<std::string, std::less<>> forms{
      "try:",
      "except:",
      "exceptException:",
      "exceptImportError:",
      "exceptModuleNotFoundError:",
      "pass",
      "importpkgutil",
      "importpkg_resources",
      "frompkgutilimportextend_path",
      "frompkg_resourcesimportdeclare_namespace",
      "from__future__importabsolute_import",
      "from__future__importannotations",
      "__path__=extend_path(__path__,__name__)",
      "__path__=pkgutil.extend_path(__path__,__name__)",
      "__path__=__import__('pkgutil').extend_path(__path__,__name__)",
      "declare_namespace(__name__)",
      "pkg_resources.declare_namespace(__name__)",
      "__import__('pkg_resources').declare_namespace(__name__)"};
  return std::ranges::all_of(words(line, ";"), [](const std::string& statement) {
    return forms.contains(without_spaces(statement));
  });
}

/// Such as `__version__ = '1.0'`.
bool is_a_label(std::string_view statement) {
  const auto [name, value] = cut(statement, "='");
  return name.starts_with("__") && is_identifier(name) && value.ends_with('\'') &&
         value.find_first_of("'\\") + 1 == value.size();
}

bool is_future_import(std::string_view statement) {
  return consume(statement, "from__future__import") &&
         std::ranges::all_of(words(statement, ","), is_identifier);
}

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && is_made_of(name, "_");
}

std::optional<ModuleFile> module_file(std::string_view filename) {
  const auto [name, ending] = cut(filename, ".");
  const auto [tag, kind] = cut(ending, ".");
  if (name.empty()) {
    return std::nullopt;
  }
  if (ending == "py" || ending == "pyc") {
    return ModuleFile{name, ending == "py" ? ModuleForm::source : ModuleForm::bytecode};
  }
  if (ending == "so" || ending == "pyd" || ending == "abi3.so") {
    return ModuleFile{name, kind.empty() ? ModuleForm::extension : ModuleForm::stable_extension};
  }
  if ((kind == "so" || kind == "pyd") && (tag.starts_with("cp") || tag.starts_with("pypy"))) {
    return ModuleFile{name, ModuleForm::tagged_extension};
  }
  return std::nullopt;
}

bool is_stray(std::string_view top, std::string_view project) {
  static const std::set<std::string, std::less<>> names{
      "__init__",      "__pycache__", "benchmark", "benchmarks", "build",     "conftest", "doc",
      "documentation", "docs",        "example",   "examples",   "licenses",  "noxfile",  "samples",
      "setup",         "test",        "testing",   "tests",      "versioneer"};
  const auto module = module_file(top);
  const std::string name = lower(module ? module->name : top);
  if (normal_name(name) == project) {
    return false;
  }
  const bool is_build_script = module && (name.starts_with("build_") || name.ends_with("_build"));
  return names.contains(name) || is_build_script || (module && name.starts_with("test_"));
}

bool declares_only_a_namespace(std::string_view source) {
  const auto statements = statements_of(source);
  return statements && std::ranges::all_of(*statements, is_part_of_a_declaration);
}

bool declares_a_namespace_and_tries_more(std::string_view source) {
  bool is_trying = false;
  bool declares = false;
  for (const std::string& line : statements_of(source).value_or(Strings{"?"})) {
    const bool is_indented = line.front() == ' ' || line.front() == '\t';
    is_trying = is_indented ? is_trying : without_spaces(line) == "try:";
    const bool is_declaration = is_part_of_a_declaration(line);
    if (!is_declaration && !(is_indented && is_trying)) {
      return false;
    }
    declares = declares || (is_declaration && contains(line, "__name__"));
  }
  return declares;
}

bool hands_over_to_module(std::string_view source, std::string_view name) {
  const std::string text = join(statements_of(source).value_or(Strings()), "\n");
  return contains(text, fmt::format("'{}.py'", name)) &&
         contains(text, "spec_from_file_location") &&
         contains(text, fmt::format("sys.modules['{}'] =", name));
}

bool is_only_a_script(std::string_view source) {
  bool in_main = false;
  for (const std::string& line : statements_of(source).value_or(Strings{"?"})) {
    const std::string statement = without_spaces(line);
    // A string that runs over lines could hide where the block ends.
    if (contains(line, "'''") || contains(line, "\\")) {
      return false;
    }
    if (statement == "if__name__=='__main__':") {
      in_main = true;
    } else if (in_main ? line.front() != ' ' && line.front() != '\t'
                       : !is_a_label(statement) && !is_future_import(statement)) {
      return false;
    }
  }
  return in_main;
}

}  // namespace tfget::inline env
