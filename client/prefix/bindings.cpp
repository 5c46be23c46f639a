#include "client/prefix/bindings.hpp"

#include "embedded/bindings_json.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline prefix {
namespace {

JsonView table() {
  static const Json document = Json::parse(embedded::bindings_json, "bindings.json");
  return document.view();
}

}  // namespace

LibraryPlace LibraryPlace::find(const std::string& layout, const std::string& os) {
  if (layout.empty()) {
    return {layout, os, os == "windows" ? "bin/" : "lib/"};
  }
  const JsonView entry = table()["layouts"][layout];
  if (entry.is_null()) {
    const Strings names = keys_in(table()["layouts"].members());
    throw Error(ErrorKind::usage, fmt::format("there is no layout {}", quoted_input(layout)),
                "the layouts are " + join(names, " and "));
  }
  if (!entry[os].is_object()) {
    fail(ErrorKind::usage, "the layout {} is not known for {}", layout, quoted_input(os));
  }
  return {layout, os, entry[os]["folder"].str(), entry[os]["file"].str(),
          entry["exports"].strings()};
}

std::string library_test_for(const Build& build) {
  const Family* family = family_of(build.name);
  for (const auto& [name, test] : table()["smoke_tests"].members()) {
    if ((family != nullptr && family->smoke == name) ||
        (build.exports && includes(build.exports->names, test["export"].str()))) {
      return name;
    }
  }
  return {};
}

std::string short_name_of(const std::string& project) {
  const std::string key = family_key(project);
  return key.starts_with("lib") && key.size() > 3 && is_alpha(key[3]) && key != "library"
             ? key.substr(3)
             : key;
}

}  // namespace tfget::inline prefix
