#include "schema/diagnose/gpu_names.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "embedded/gpu_names_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline diagnose {
namespace {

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

/// The longest models that `tokens` start with. A laptop's M model is another chip than the
/// desktop model of its number.
std::vector<const Model*> longest_models(std::span<const std::string> tokens) {
  std::vector<const Model*> found;
  for (const Model& model : models()) {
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

}  // namespace

std::optional<ComputeCapability> capability_of(std::string_view name) {
  const Strings tokens = tokens_of(name);
  std::set<ComputeCapability> candidates;
  for (const Model* model : longest_models(tokens)) {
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

std::optional<std::string> find_gpu_model(std::string_view text) {
  const Strings tokens = tokens_of(text);
  for (std::size_t start = 0; start < tokens.size(); ++start) {
    if (const auto found = longest_models(std::span(tokens).subspan(start)); !found.empty()) {
      return found.front()->name;
    }
  }
  return std::nullopt;
}

}  // namespace tfget::inline diagnose
