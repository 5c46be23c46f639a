#include "schema/model/marker.hpp"

#include <algorithm>
#include <array>

#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"
#include "schema/model/name.hpp"
#include "schema/model/specifier.hpp"

namespace tfget::inline model {
namespace {

constexpr auto version_variables = std::to_array<std::string_view>(
    {"implementation_version", "platform_release", "python_full_version", "python_version"});
constexpr auto text_variables = std::to_array<std::string_view>(
    {"extra", "implementation_name", "os_name", "platform_machine",
     "platform_python_implementation", "platform_system", "platform_version", "sys_platform",
     // These are empty but for a wheel variant, whose values Variant::applied_to writes in.
     "variant_features", "variant_label", "variant_namespaces", "variant_properties"});

bool is_word_character(char c) {
  return is_alnum(c) || c == '_' || c == '.';
}

bool compare(const std::string& left, const std::string& operation, const std::string& right,
             bool as_versions) {
  if (operation == "in" || operation == "not in") {
    return contains(right, left) == (operation == "in");
  }
  if (const auto range = as_versions && !contains(right, ",")
                             ? Specifiers::try_parse(operation + right)
                             : std::nullopt) {
    const auto version = Version::try_parse(left);
    return operation == "===" ? lower(left) == lower(right) : version && range->contains(*version);
  }
  // Text has no order: of the ordered comparisons, only their equal half can hold.
  if (operation == "!=") {
    return left != right;
  }
  return operation != "<" && operation != ">" && left == right;
}

}  // namespace

class Marker::Parser {
 public:
  explicit Parser(std::string_view text) : m_whole(text), m_rest(text) {}

  Node whole() {
    Node root = chain("or", 0);
    if (!trim(m_rest).empty()) {
      reject("`and`, `or` or the end");
    }
    return root;
  }

 private:
  Node chain(std::string_view operation, std::size_t depth) {
    Node node{.operation = std::string(operation)};
    do {
      node.children.push_back(operation == "or" ? chain("and", depth) : term(depth));
    } while (keyword(operation));
    return node;
  }

  Node term(std::size_t depth) {
    if (!symbol("(")) {
      Node node;
      node.left = operand();
      node.operation = comparison();
      node.right = operand();
      return node;
    }
    if (depth >= limits::marker_depth) {
      fail(ErrorKind::usage, "a marker nests deeper than the limit of {} levels",
           limits::marker_depth);
    }
    Node inner = chain("or", depth + 1);
    if (!symbol(")")) {
      reject("`)`");
    }
    return inner;
  }

  Operand operand() {
    for (const std::string_view quote : {"'", "\""}) {
      if (symbol(quote)) {
        if (!contains(m_rest, quote)) {
          reject("a closing quote");
        }
        const auto [text, rest] = cut(m_rest, quote);
        m_rest = rest;
        return {std::string(text), false};
      }
    }
    std::string_view rest = m_rest;
    // PEP 345 spelled some names with dots.
    std::string name = replace_all(take_while(rest, is_word_character), ".", "_");
    if (name == "python_implementation") {
      name = "platform_python_implementation";
    }
    if (!includes(version_variables, name) && !includes(text_variables, name)) {
      reject("a quoted value or a variable such as python_version");
    }
    m_rest = rest;
    return {name, true};
  }

  std::string comparison() {
    for (const char* operation : {"===", "==", "~=", "!=", "<=", ">=", "<", ">"}) {
      if (symbol(operation)) {
        return operation;
      }
    }
    const bool negated = keyword("not");
    if (!keyword("in")) {
      reject("a comparison");
    }
    return negated ? "not in" : "in";
  }

  bool symbol(std::string_view text) {
    take_while(m_rest, is_space);
    return consume(m_rest, text);
  }

  bool keyword(std::string_view word) {
    take_while(m_rest, is_space);
    std::string_view rest = m_rest;
    return take_while(rest, is_word_character) == word && consume(m_rest, word);
  }

  [[noreturn]] void reject(std::string_view wanted) const {
    fail(ErrorKind::usage, "the marker {} needs {} {}", quoted_input(m_whole), wanted,
         m_rest.empty() ? "at its end" : "at " + quoted_input(m_rest));
  }

  std::string_view m_whole;
  std::string_view m_rest;
};

Marker Marker::parse(std::string_view text) {
  Marker marker;
  marker.m_text = trim(text);
  marker.m_root = Parser(marker.m_text).whole();
  return marker;
}

bool Marker::Node::holds(const MarkerEnvironment& environment, std::string_view extra) const {
  const auto child_holds = [&](const Node& child) { return child.holds(environment, extra); };
  if (operation == "and") {
    return std::ranges::all_of(children, child_holds);
  }
  if (operation == "or") {
    return std::ranges::any_of(children, child_holds);
  }
  const std::string& variable = left.variable ? left.text : right.text;
  const auto value = [&](const Operand& operand) {
    if (variable == "extra") {
      return normal_name(operand.variable ? extra : operand.text);
    }
    return operand.variable ? lookup(environment, operand.text).value_or("") : operand.text;
  };
  return compare(value(left), operation, value(right), includes(version_variables, variable));
}

Strings Marker::Node::extras() const {
  Strings found;
  for (const Node& child : children) {
    extend(found, child.extras());
  }
  if (children.empty() && (left.variable ? left.text : right.text) == "extra") {
    found.push_back(normal_name(left.variable ? right.text : left.text));
  }
  return found;
}

bool Marker::holds(const MarkerEnvironment& environment, std::string_view extra) const {
  return m_root.holds(environment, extra);
}

}  // namespace tfget::inline model
