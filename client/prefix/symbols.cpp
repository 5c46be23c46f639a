#include "client/prefix/symbols.hpp"

#include <algorithm>

#include "client/env/name_lists.hpp"
#include "registry/inspect/binary/binary.hpp"
#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"
#include "schema/diagnose/mangling.hpp"

namespace tfget::inline prefix {
namespace {

constexpr std::size_t longest_name = 4096;

bool is_identifier(std::string_view text) {
  consume(text, "~");
  return !text.empty() && !is_digit(text.front()) && is_made_of(text, "_$");
}

std::string parse_name(std::string_view text) {
  if (text.ends_with("()")) {
    text.remove_suffix(2);
  }
  std::string_view inner = text;
  consume(inner, "::");
  const bool well_formed =
      is_mangled(text)
          ? std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; })
          : !contains(inner, " ") &&
                std::ranges::all_of(split(replace_all(inner, "::", " "), ' '), is_identifier);
  if (!well_formed || text.size() > longest_name) {
    throw Error(ErrorKind::usage, fmt::format("{} is not a symbol's name", quoted_input(text)),
                "give one such as TF_Version or tensorflow::NewSession, without parameters; for "
                "one overload, an operator or a template, give the mangled name");
  }
  return std::string(text);
}

/// `wanted` is anchored if it starts with "::".
bool is_end_of(std::string_view wanted, const std::string& name) {
  const std::string whole = "::" + name;
  return wanted.starts_with("::") ? whole == wanted : whole.ends_with("::" + std::string(wanted));
}

bool is_met_by(const std::string& wanted, std::string_view symbol) {
  if (is_mangled(wanted)) {
    return symbol == wanted;
  }
  const std::string_view last = std::string_view(wanted).substr(wanted.find_last_of(":~") + 1);
  if (!contains(symbol, last)) {
    return false;
  }
  const std::string name = source_name_of(symbol);
  return is_end_of(wanted, name) || is_end_of(fmt::format("{}::{}", wanted, last), name);
}

/// Null if `name` stands for none of `known`.
const std::string* entry_point(const std::string& name, const Strings& known) {
  const std::string wanted = is_mangled(name) ? "::" + source_name_of(name) : name;
  const auto found =
      std::ranges::find_if(known, [&](const std::string& each) { return is_end_of(wanted, each); });
  return found != known.end() ? &*found : nullptr;
}

std::optional<bool> is_exported(const std::string& name, const Build& build) {
  if (!build.exports) {
    return std::nullopt;
  }
  const Exports& exports = *build.exports;
  if (std::ranges::any_of(exports.names, [&](const auto& each) { return is_met_by(name, each); })) {
    return true;
  }
  const bool is_alone = build.provides.size() <= 1;
  if (entry_point(name, exports.missing) != nullptr ||
      (is_alone && exports.count <= exports.names.size() && !is_mangled(name))) {
    return false;
  }
  return std::nullopt;
}

std::string meaning_of(const std::string& name, const Build& build) {
  if (!build.exports || is_mangled(name)) {
    return name;
  }
  const std::string* known = entry_point(name, build.exports->names);
  known = known != nullptr ? known : entry_point(name, build.exports->missing);
  return known != nullptr ? "::" + *known : name;
}

}  // namespace

RequiredSymbols::RequiredSymbols(const Strings& names) : m_names(mapped(names, parse_name)) {}

std::optional<Strings> RequiredSymbols::missing_by(const Build& build) const {
  Strings missing;
  bool is_sure = true;
  for (const std::string& name : m_names) {
    const std::optional<bool> exported = is_exported(name, build);
    is_sure = is_sure && exported.has_value();
    if (exported == false) {
      missing.push_back(name);
    }
  }
  return is_sure || !missing.empty() ? std::optional(missing) : std::nullopt;
}

Strings RequiredSymbols::missing_in(const Build& build, const std::vector<Path>& libraries) const {
  struct Sought {
    std::string name;
    std::string meaning;
  };
  auto sought = mapped(
      m_names, [&](const std::string& name) { return Sought{name, meaning_of(name, build)}; });
  for (const Path& path : libraries) {
    const File file = File::open(path);
    if (const auto binary = sought.empty() ? std::nullopt : read_binary(file)) {
      for_each_export(file, *binary, [&](std::string_view symbol) {
        std::erase_if(sought, [&](const Sought& each) { return is_met_by(each.meaning, symbol); });
      });
    }
  }
  return mapped(sought, &Sought::name);
}

std::string lack_text(const Strings& missing) {
  return "it does not export " + some_of(missing);
}

}  // namespace tfget::inline prefix
