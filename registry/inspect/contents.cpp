#include "registry/inspect/contents.hpp"

#include "registry/inspect/framework.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/base/file.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline inspect {

std::string Contents::read_text(const ContentFile& file) const {
  if (!file.link.empty()) {
    return {};
  }
  const File source = File::open(folder / file.path);
  return source.read_start(256 * limits::kib);
}

bool may_be_binary(const ContentFile& file) {
  static const Strings names = {"*.so", "*.so.*", "*.dll", "*.pyd", "*.exe"};
  static const Strings sources = {"*.py", "*.h", "*.debug"};
  const std::string name = lower(base_name(file.path));
  return file.link.empty() && file.size >= 64 && !matches_any(sources, name) &&
         (file.executable || !contains(name, ".") || matches_any(names, name));
}

bool is_entry_script(std::string_view path) {
  if (!path.ends_with(".py")) {
    return false;
  }
  if (cut(path, "/").first.ends_with(".data")) {
    path = cut(cut(path, "/").second, "/").second;
  }
  return !contains(path, "/") || cut(path, "/").second == "__init__.py";
}

bool is_variant_file(std::string_view path) {
  const auto [folder, name] = cut(path, "/");
  return folder.ends_with(".dist-info") && name == "variant.json";
}

bool is_inspected(const ContentFile& file) {
  return may_be_binary(file) || is_entry_script(file.path) || is_settings_file(file.path) ||
         is_variant_file(file.path);
}

Contents inspected_contents(const Manifest& manifest, const Path& folder) {
  Contents contents{folder};
  for (const auto& file : manifest.files) {
    if (ContentFile content{file.path, file.size, file.executable, file.link};
        is_inspected(content) || !file.link.empty()) {
      contents.files.push_back(std::move(content));
    }
  }
  return contents;
}

}  // namespace tfget::inline inspect
