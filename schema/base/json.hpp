#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "schema/base/error.hpp"

// A narrow face on nlohmann::json. It keeps that large header in one source file, and makes every
// wrong type in a document an Error that names the field.

namespace tfget::inline base {

class JsonView;

/// A JSON value. Objects keep their keys sorted.
class Json {
 public:
  using Members = std::initializer_list<std::pair<std::string_view, Json>>;

  Json();
  Json(std::nullptr_t) : Json() {}
  Json(bool value);
  Json(std::int64_t value);
  Json(double value);
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  template <std::integral T>
  Json(T value) : Json(static_cast<std::int64_t>(value)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <class T>
  Json(const std::vector<T>& values) : Json(array(values)) {}
  template <class T>
  Json(const std::set<T>& values) : Json(array(values)) {}
  template <class T>
  Json(const std::map<std::string, T>& members) : Json(object()) {
    for (const auto& [key, value] : members) {
      set(key, value);
    }
  }
  /// Versions and the like are written as their text.
  template <class T>
    requires requires(const T& value) { value.str(); } && (!std::same_as<T, JsonView>)
  Json(const T& value) : Json(value.str()) {}

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json object(Members members = {});
  static Json array();
  /// An array of `convert(value)` for each value.
  template <class Range, class Convert>
  static Json array(const Range& values, Convert convert) {
    Json result = array();
    for (const auto& value : values) {
      result.push(std::invoke(convert, value));
    }
    return result;
  }
  template <class Range>
  static Json array(const Range& values) {
    return array(values, [](const auto& value) { return Json(value); });
  }
  /// The text, or null if it is empty.
  static Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

  /// `what` names the document in errors, here and in every view of the result.
  static Json parse(std::string_view text, std::string_view what,
                    ErrorKind kind = ErrorKind::usage);

  Json& set(std::string_view key, Json value);
  Json& push(Json value);

  /// Valid while this value lives.
  JsonView view() const&;
  JsonView view() const&& = delete;

  std::string dump() const;
  /// Indented, with a final line break.
  std::string pretty() const;
  /// OLPC canonical JSON, which TUF signs. It has no floating-point numbers.
  std::string canonical() const;

  bool operator==(const Json& other) const;

 private:
  friend class JsonView;
  std::unique_ptr<nlohmann::json> m_value;
  std::string m_what;
  ErrorKind m_kind = ErrorKind::usage;
};

/// Appends `text` as `Json::dump` writes it, for a document that is too long to build as values.
void append_json_string(std::string& document, std::string_view text);

/// A checked, read-only place in a Json. An absent member reads as null, and null as an empty
/// array or object.
class JsonView {
 public:
  bool is_null() const;
  bool is_string() const;
  bool is_number() const;
  bool is_boolean() const;
  bool is_array() const;
  bool is_object() const;

  JsonView operator[](std::string_view key) const;
  std::vector<JsonView> items() const;
  std::vector<std::pair<std::string, JsonView>> members() const;

  const std::string& str() const;
  std::string str_or(std::string_view fallback = {}) const;
  std::optional<std::string> optional_str() const;
  std::vector<std::string> strings() const;
  /// `read` of each member, by its key.
  template <class Read>
  auto table(Read read) const {
    std::map<std::string, std::remove_cvref_t<std::invoke_result_t<Read&, JsonView>>> values;
    for (const auto& [key, value] : members()) {
      values.emplace(key, std::invoke(read, value));
    }
    return values;
  }
  std::int64_t integer() const;
  /// An integer that is not negative.
  std::uint64_t size() const;
  /// Null reads as false.
  bool boolean() const;

  /// `T::parse` of the string here, with the field named in any error.
  template <class T>
  T as() const {
    const std::string& text = str();
    try {
      return T::parse(text);
    } catch (const Error& error) {
      reject(fmt::format("is wrong: {}", error.what()));
    }
  }
  template <class T>
  std::optional<T> as_optional() const {
    return is_null() ? std::nullopt : std::optional<T>(as<T>());
  }

  /// Checks a stored document's `format` member against the newest that this release reads.
  void expect_format(int newest) const;
  /// The same for a document that a person may have written without one.
  void expect_format_if_given(int newest) const;
  /// Throws "DOCUMENT: `FIELD` PROBLEM".
  [[noreturn]] void reject(std::string_view problem) const;

  Json copy() const;

 private:
  friend class Json;
  JsonView(const Json* document, const nlohmann::json* node, std::string path)
      : m_document(document), m_node(node), m_path(std::move(path)) {}
  [[noreturn]] void wrong_type(std::string_view wanted) const;

  const Json* m_document;
  const nlohmann::json* m_node;
  std::string m_path;
};

}  // namespace tfget::inline base
