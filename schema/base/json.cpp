#include "schema/base/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline base {
namespace {

using Value = nlohmann::json;

const Value& null_value() {
  static const Value value;
  return value;
}

/// Copying and writing a value recurse, so depth is bounded before anything is built.
bool nests_too_deep(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      i += c == '\\' ? 1 : 0;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if ((c == '[' || c == '{') && ++depth > limits::json_depth) {
      return true;
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
  return false;
}

void append_canonical_string(std::string& out, const std::string& text) {
  out += fmt::format("\"{}\"", replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""));
}

void append_canonical(std::string& out, const Value& value) {
  if (value.is_string()) {
    append_canonical_string(out, value.get_ref<const std::string&>());
  } else if (value.is_structured()) {
    out += value.is_object() ? '{' : '[';
    for (auto it = value.begin(); it != value.end(); ++it) {
      if (it != value.begin()) {
        out += ',';
      }
      if (value.is_object()) {
        append_canonical_string(out, it.key());
        out += ':';
      }
      append_canonical(out, *it);
    }
    out += value.is_object() ? '}' : ']';
  } else if (value.is_number_float()) {
    fail(ErrorKind::integrity,
         "signed metadata may not hold a floating-point number, but it has {}", value.dump());
  } else {
    out += value.dump();
  }
}

}  // namespace

Json::Json() : m_value(std::make_unique<Value>()) {}
Json::Json(bool value) : m_value(std::make_unique<Value>(value)) {}
Json::Json(std::int64_t value) : m_value(std::make_unique<Value>(value)) {}
Json::Json(double value) : m_value(std::make_unique<Value>(value)) {}
Json::Json(std::string_view value) : m_value(std::make_unique<Value>(std::string(value))) {}
Json::Json(const Json& other)
    : m_value(std::make_unique<Value>(*other.m_value)),
      m_what(other.m_what),
      m_kind(other.m_kind) {}
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) {
  *this = Json(other);
  return *this;
}
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::object(Members members) {
  Json result;
  *result.m_value = Value::object();
  for (const auto& [key, value] : members) {
    result.set(key, value);
  }
  return result;
}

Json Json::array() {
  Json result;
  *result.m_value = Value::array();
  return result;
}

Json Json::parse(std::string_view text, std::string_view what, ErrorKind kind) {
  if (trim(text).empty()) {
    fail(kind, "{} is empty, where JSON was expected", what);
  }
  if (nests_too_deep(text)) {
    fail(kind, "{} nests deeper than the limit of {} levels", what, limits::json_depth);
  }
  Json result;
  result.m_what = what;
  result.m_kind = kind;
  try {
    *result.m_value = Value::parse(text);
  } catch (const Value::exception& error) {
    fail(kind, "{} is not valid JSON: {}", what, cut(error.what(), "] ").second.substr(0, 240));
  }
  return result;
}

Json& Json::set(std::string_view key, Json value) {
  (*m_value)[std::string(key)] = std::move(*value.m_value);
  return *this;
}

Json& Json::push(Json value) {
  m_value->push_back(std::move(*value.m_value));
  return *this;
}

JsonView Json::view() const& {
  return {this, m_value.get(), ""};
}

std::string Json::dump() const {
  return m_value->dump(-1, ' ', false, Value::error_handler_t::replace);
}

std::string Json::pretty() const {
  return m_value->dump(2, ' ', true, Value::error_handler_t::replace) + "\n";
}

std::string Json::canonical() const {
  std::string out;
  append_canonical(out, *m_value);
  return out;
}

bool Json::operator==(const Json& other) const {
  return *m_value == *other.m_value;
}

void append_json_string(std::string& document, std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    document.append("\"").append(text).append("\"");
  } else {
    document += Json(text).dump();
  }
}

bool JsonView::is_null() const {
  return m_node->is_null();
}
bool JsonView::is_string() const {
  return m_node->is_string();
}
bool JsonView::is_number() const {
  return m_node->is_number();
}
bool JsonView::is_boolean() const {
  return m_node->is_boolean();
}
bool JsonView::is_array() const {
  return m_node->is_array();
}
bool JsonView::is_object() const {
  return m_node->is_object();
}

JsonView JsonView::operator[](std::string_view key) const {
  if (!is_object() && !is_null()) {
    wrong_type("an object");
  }
  const auto found = m_node->find(key);
  return {m_document, found == m_node->end() ? &null_value() : &*found,
          m_path.empty() ? std::string(key) : m_path + "." + std::string(key)};
}

std::vector<JsonView> JsonView::items() const {
  if (!is_array() && !is_null()) {
    wrong_type("a list");
  }
  std::vector<JsonView> result;
  result.reserve(m_node->size());
  for (const Value& item : *m_node) {
    result.push_back({m_document, &item, fmt::format("{}[{}]", m_path, result.size())});
  }
  return result;
}

std::vector<std::pair<std::string, JsonView>> JsonView::members() const {
  if (!is_object() && !is_null()) {
    wrong_type("an object");
  }
  std::vector<std::pair<std::string, JsonView>> result;
  for (auto it = m_node->begin(); it != m_node->end(); ++it) {
    result.emplace_back(it.key(), (*this)[it.key()]);
  }
  return result;
}

const std::string& JsonView::str() const {
  if (!is_string()) {
    wrong_type("a string");
  }
  return m_node->get_ref<const std::string&>();
}

std::string JsonView::str_or(std::string_view fallback) const {
  return is_null() ? std::string(fallback) : str();
}

std::optional<std::string> JsonView::optional_str() const {
  return is_null() ? std::nullopt : std::optional(str());
}

std::vector<std::string> JsonView::strings() const {
  return mapped(items(), &JsonView::str);
}

std::int64_t JsonView::integer() const {
  if (!m_node->is_number_integer()) {
    wrong_type("a whole number");
  }
  if (m_node->is_number_unsigned() && m_node->get<std::uint64_t>() > INT64_MAX) {
    reject("is too large");
  }
  return m_node->get<std::int64_t>();
}

std::uint64_t JsonView::size() const {
  if (integer() < 0) {
    reject("must not be negative");
  }
  return static_cast<std::uint64_t>(integer());
}

bool JsonView::boolean() const {
  if (!is_boolean() && !is_null()) {
    wrong_type("true or false");
  }
  return is_boolean() && m_node->get<bool>();
}

void JsonView::expect_format(int newest) const {
  const auto format = (*this)["format"].integer();
  if (format < 1 || format > newest) {
    throw Error(ErrorKind::failure,
                fmt::format("{} has format {}, and this tfget reads up to format {}",
                            m_document->m_what, format, newest),
                "upgrade tfget");
  }
}

void JsonView::expect_format_if_given(int newest) const {
  if (!(*this)["format"].is_null()) {
    expect_format(newest);
  }
}

void JsonView::reject(std::string_view problem) const {
  const std::string_view document =
      m_document->m_what.empty() ? std::string_view("JSON") : m_document->m_what;
  if (m_path.empty()) {
    fail(m_document->m_kind, "{} {}", document, problem);
  }
  fail(m_document->m_kind, "{}: {} {}", document, quoted_input(m_path), problem);
}

void JsonView::wrong_type(std::string_view wanted) const {
  if (is_null()) {
    reject(fmt::format("is missing; it must be {}", wanted));
  }
  reject(fmt::format("must be {}, not {}", wanted,
                     m_node->is_structured() ? fmt::format("an {}", m_node->type_name())
                                             : quoted_input(copy().dump())));
}

Json JsonView::copy() const {
  Json result;
  *result.m_value = *m_node;
  result.m_what = m_document->m_what;
  result.m_kind = m_document->m_kind;
  return result;
}

}  // namespace tfget::inline base
