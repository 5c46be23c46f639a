#include "schema/diagnose/gpu_names.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "embedded/gpu_names_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline diagnose {
namespace {

using Tokens = std::span<const std::string>;

constexpr std::uint64_t largest_typed_count = 16;

struct Model {
  std::string name;
  Strings tokens;
  ComputeCapability cc;
};

/// Runs of letters and of digits without the brands, so that "GeForce GTX1080Ti" and "gtx 1080 ti"
/// are the same.
Strings tokens_of(std::string_view name) {
  constexpr std::size_t longest_name = 200;
  std::string plain = lower(name.substr(0, longest_name));
  for (const char* brand : {"nvidia", "geforce", "tesla", "(r)", "(tm)"}) {
    plain = replace_all(plain, brand, " ");
  }
  Strings tokens;
  std::string_view rest = plain;
  while (take_while(rest, [](char c) { return !is_alnum(c); }), !rest.empty()) {
    tokens.emplace_back(take_while(rest, is_digit(rest.front()) ? is_digit : is_alpha));
  }
  return tokens;
}

std::vector<Model> read_models() {
  const Json document = Json::parse(embedded::gpu_names_json, "the table of GPUs");
  std::vector<Model> models;
  for (const auto& [cc, names] : document.view()["models"].members()) {
    for (const auto& name : names.strings()) {
      models.push_back({name, tokens_of(name), ComputeCapability::parse(cc)});
    }
  }
  return models;
}

const std::vector<Model>& models() {
  static const std::vector<Model> parsed = read_models();
  return parsed;
}

/// The models, and again without the family that people leave out or get wrong: "1050" for
/// "GTX 1050". Quadro's plain numbers are left alone, since each was used several times.
const std::vector<Model>& typed_models() {
  static const std::vector<Model> all = [] {
    std::vector<Model> result = models();
    for (Model model : models()) {
      const std::string& family = model.tokens.front();
      if (family == "gt" || family == "gtx" || family == "rtx" ||
          (family == "quadro" && model.tokens[1].size() == 1)) {
        model.tokens.erase(model.tokens.begin());
        result.push_back(std::move(model));
      }
    }
    return result;
  }();
  return all;
}

/// The longest models that `tokens` start with. A laptop's M model is another chip than the
/// desktop model of its number.
std::vector<const Model*> longest_models(const std::vector<Model>& among, Tokens tokens) {
  std::vector<const Model*> found;
  for (const Model& model : among) {
    const std::size_t size = model.tokens.size();
    if (size > tokens.size() || !std::ranges::equal(model.tokens, tokens.first(size)) ||
        (size < tokens.size() && (tokens[size] == "m" || tokens[size] == "mx"))) {
      continue;
    }
    if (!found.empty() && size > found.front()->tokens.size()) {
      found.clear();
    }
    if (found.empty() || size == found.front()->tokens.size()) {
      found.push_back(&model);
    }
  }
  return found;
}

bool is_one_of(std::string_view token, Literals literals) {
  return includes(literals, token);
}

/// Zero if it is none.
std::uint64_t as_count(std::string_view token) {
  const auto spelled = std::to_array<std::pair<std::string_view, std::uint64_t>>(
      {{"two", 2}, {"dual", 2}, {"three", 3}, {"four", 4}, {"eight", 8}});
  const auto* word = std::ranges::find(spelled, token, [](const auto& pair) { return pair.first; });
  const std::uint64_t count = word != spelled.end() ? word->second : parse_uint(token).value_or(0);
  return count <= largest_typed_count ? count : 0;
}

/// A person's words as tokens, in which a count's `x` or `*` stands apart.
class TypedWords {
 public:
  explicit TypedWords(std::string_view text) {
    for (const std::string& word : words(replace_all(text, "*", " x "), " ,;/()-+&:")) {
      const std::size_t first = m_tokens.size();
      m_starts.insert(first);
      for (std::string& token : tokens_of(word)) {
        const bool follows_count = !m_tokens.empty() && as_count(m_tokens.back()) > 0;
        if (follows_count && token.size() > 1 && token.starts_with('x') && token != "xavier") {
          m_tokens.emplace_back("x");
          token.erase(0, 1);
        }
        if (m_tokens.size() > 1 && m_tokens.back() == "x" &&
            as_count(m_tokens[m_tokens.size() - 2]) > 0) {
          m_starts.insert(m_tokens.size());
        }
        if (m_tokens.size() > first && is_one_of(m_tokens.back(), {"gt", "gtx", "rtx"})) {
          m_starts.insert(m_tokens.size());
        }
        m_tokens.push_back(std::move(token));
      }
    }
    m_starts.insert(m_tokens.size());
  }

  Strings gpus(bool is_about_gpus) const {
    Strings names;
    std::set<std::string> named;
    for (std::size_t start = 0; start < m_tokens.size(); ++start) {
      const auto found = longest_models(typed_models(), Tokens(m_tokens).subspan(start));
      const Model* model = found.empty() || !m_starts.contains(start) ? nullptr : found.front();
      if (model == nullptr || !is_meant(*model, start, is_about_gpus)) {
        continue;
      }
      const std::size_t end = start + model->tokens.size();
      const std::string name =
          model->name + (at(end) == "ti" ? " Ti" : "") + (at(end) == "super" ? " SUPER" : "");
      // A model that is named again is the same card.
      if (named.insert(model->name).second) {
        names.insert(names.end(), count_of(start, end), name);
      }
      start = end - 1;
    }
    return names;
  }

 private:
  /// Empty beyond either end.
  std::string_view at(std::size_t place) const {
    return place < m_tokens.size() ? std::string_view(m_tokens[place]) : "";
  }

  /// Numbers are also sizes, drivers and other makers' cards, and L4T is a Jetson's system.
  bool is_meant(const Model& model, std::size_t start, bool is_about_gpus) const {
    const std::size_t end = start + model.tokens.size();
    const std::string_view before = at(start - 1);
    if (is_one_of(before,
                  {"apple", "rx", "radeon", "hd", "uhd", "arc", "driver", "version", "in"}) ||
        is_one_of(at(end), {"mb", "mib", "mhz", "p", "t"})) {
      return false;
    }
    const bool is_number = is_digit(model.tokens.front().front());
    if (is_one_of(model.tokens.front(), {"gt", "gtx", "rtx", "quadro", "jetson"}) ||
        (is_number && is_one_of(at(end), {"ti", "super"}))) {
      return true;
    }
    if (is_number && model.tokens.size() == 1) {
      return is_about_gpus && (model.tokens.front().size() > 3 || start == 0 ||
                               is_one_of(before, {"gt", "gtx", "x"}));
    }
    return is_about_gpus || (!is_number && model.tokens.size() == 2 && m_starts.contains(end) &&
                             parse_uint(model.tokens[1]).value_or(0) >= 100 && model.cc.major >= 7);
  }

  /// "2x NAME", "two NAME", "NAME 80GB x2", and "2 NAME" at the start.
  std::uint64_t count_of(std::size_t start, std::size_t end) const {
    start -= is_one_of(at(start - 1), {"gt", "gtx", "rtx"}) ? 1 : 0;
    if (at(start - 1) == "x" && as_count(at(start - 2)) > 0) {
      return as_count(at(start - 2));
    }
    if (as_count(at(start - 1)) > 0 && (start == 1 || !parse_uint(at(start - 1)))) {
      return as_count(at(start - 1));
    }
    while (parse_uint(at(end)) ? is_one_of(at(end + 1), {"g", "gb"})
                               : is_one_of(at(end), {"ti", "super", "s", "g", "gb", "sxm"})) {
      ++end;
    }
    return at(end) == "x" ? std::max<std::uint64_t>(as_count(at(end + 1)), 1) : 1;
  }

  Strings m_tokens;
  /// The places of the tokens at which a name may start.
  std::set<std::size_t> m_starts;
};

}  // namespace

std::optional<ComputeCapability> capability_of(std::string_view name) {
  const Strings tokens = tokens_of(name);
  std::set<ComputeCapability> candidates;
  for (const Model* model : longest_models(models(), tokens)) {
    candidates.insert(model->cc);
  }
  if (name.ends_with("...")) {
    // A space before the dots shows that the last word is whole.
    const std::string start =
        join(tokens, " ") + (name.ends_with(" ...") && !tokens.empty() ? " " : "");
    for (const Model& model : models()) {
      if (join(model.tokens, " ").starts_with(start)) {
        candidates.insert(model.cc);
      }
    }
  }
  return candidates.size() == 1 ? std::optional(*candidates.begin()) : std::nullopt;
}

Strings find_gpu_models(std::string_view text, bool is_about_gpus) {
  constexpr std::size_t longest_text = 400;
  return TypedWords(text.substr(0, longest_text)).gpus(is_about_gpus);
}

std::set<ComputeCapability> known_capabilities() {
  return to_set(mapped(models(), &Model::cc));
}

}  // namespace tfget::inline diagnose
