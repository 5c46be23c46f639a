#include "schema/model/hand_written.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/base/spelling.hpp"
#include "schema/model/isa.hpp"

namespace tfget::inline model {
namespace {

/// In a model, the one key of an object whose keys are names that the writer chooses.
constexpr const char* any_name = "*";

std::string key_hint(const std::string& key, Strings known) {
  const std::string all = join(known, ", ");
  // Of keys that are as near, the first is named: `gpu` is for `gpus`, not `cpu` or `gpu_problem`.
  std::ranges::stable_sort(known, {}, [&](const std::string& name) {
    return std::pair(!lower(key).starts_with(name.front()), name.size());
  });
  return spelling_hint(key, known, "the keys here are " + all);
}

/// `model` has every key that may be given, and one item in each list of objects.
void check_keys(const JsonView& json, const JsonView& model) {
  if (json.is_array() && model.is_array() && !model.items().empty()) {
    for (const JsonView& item : json.items()) {
      check_keys(item, model.items().front());
    }
  }
  if (!json.is_object() || !model.is_object()) {
    return;
  }
  const Strings known = keys_in(model.members());
  const bool takes_any = known == Strings{any_name};
  for (const auto& [key, value] : json.members()) {
    if (!takes_any && !includes(known, key)) {
      value.reject("is not a known key; " + key_hint(key, known));
    }
    check_keys(value, model[takes_any ? any_name : key]);
  }
}

void check_document(const JsonView& json, const Json& model) {
  // The keys of a later format are no slip.
  json.expect_format_if_given(1);
  check_keys(json, model.view());
}

}  // namespace

Host read_written_host(const JsonView& json) {
  Host model;
  model.interpreters.resize(1);
  model.gpus.resize(1);
  model.gpu_problem = GpuProblem();
  model.libraries[any_name];
  model.library_paths[any_name];
  model.off_path.resize(1);
  model.installed.resize(1);
  check_document(json, model.to_json());
  Host host = Host::from_json(json);
  // What tfget wrote has a format, and is a whole list. A person may name only the newest sets.
  if (json["format"].is_null()) {
    host.isa = with_implied(std::move(host.isa));
    if (host.isa.contains("avx")) {
      host.isa.emplace("popcnt");
    }
    std::erase_if(host.isa, [&](const std::string& name) { return host.lacks.contains(name); });
  }
  return host;
}

Build read_written_build(const JsonView& json) {
  Build model;
  model.libraries.push_back({any_name});
  model.backends.push_back({.libraries = model.libraries});
  model.provided_versions[any_name];
  model.evidence.resize(1);
  model.exports = Exports();
  model.leaks.resize(1);
  check_document(json, model.to_json());
  return Build::from_json(json);
}

}  // namespace tfget::inline model
