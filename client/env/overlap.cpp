#include "client/env/overlap.hpp"

#include <algorithm>

#include "client/env/modules.hpp"
#include "schema/base/limits.hpp"
#include "schema/model/name.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline env {
namespace {

bool depends_on(const Metadata& package, const Metadata& other) {
  return std::ranges::any_of(package.requires_dist, [&](const std::string& text) {
    const auto requirement = Requirement::try_parse_published(text);
    return requirement && requirement->name == other.name;
  });
}

/// Such as a LICENSE or a pyproject.toml, which nothing loads.
bool is_loose_document(std::string_view path) {
  return !contains(path, "/") && !module_file(path) && !path.ends_with(".pth") &&
         !contains(path, ".so.") && !path.ends_with(".dll");
}

bool is_stray_for_both(std::string_view path, const Holder& first, const Holder& second) {
  const std::string_view top = cut(path, "/").first;
  return is_loose_document(path) || contains(path, "/__pycache__/") ||
         (is_stray(top, first.package->name) && is_stray(top, second.package->name));
}

/// Projects that are named after a namespace expect each other to overwrite its __init__.
bool is_bare(const Holder& holder, std::string_view top, const Holder& other) {
  const std::string prefix = normal_name(top) + "-";
  return holder.text &&
         (declares_only_a_namespace(*holder.text) ||
          (holder.package->name.starts_with(prefix) && other.package->name.starts_with(prefix) &&
           declares_a_namespace_and_tries_more(*holder.text)));
}

/// One with code in it may stand for a bare declaration only in a package that builds on it.
Serves judge_initialisers(std::string_view top, const Holder& first, const Holder& second) {
  const bool first_is_bare = is_bare(first, top, second);
  const bool second_is_bare = is_bare(second, top, first);
  if (first_is_bare && second_is_bare) {
    return Serves::either;
  }
  if (first_is_bare && depends_on(*first.package, *second.package)) {
    return Serves::second;
  }
  return second_is_bare && depends_on(*second.package, *first.package) ? Serves::first
                                                                       : Serves::neither;
}

}  // namespace

std::string_view inside_site(std::string_view path, const Layout& layout) {
  for (const Scheme scheme : {Scheme::purelib, Scheme::platlib}) {
    if (std::string_view rest = path;
        consume(rest, layout.folder(scheme).string()) && consume(rest, "/")) {
      return rest;
    }
  }
  return {};
}

bool is_judged_by_text(const std::string& path, std::uint64_t size, const Layout& layout) {
  const std::string_view inside = inside_site(path, layout);
  return size <= 4 * limits::kib &&
         (inside.ends_with("/__init__.py") || (inside.ends_with(".py") && !contains(inside, "/")));
}

bool invites_overlap(const std::string& path, std::string_view text, const Layout& layout) {
  const auto depth = std::ranges::count(inside_site(path, layout), '/');
  return depth == 0
             ? is_only_a_script(text)
             : (depth == 1 || contains(text, "__name__")) &&
                   (declares_only_a_namespace(text) || declares_a_namespace_and_tries_more(text));
}

Serves judge_overlap(const std::string& path, const Holder& first, const Holder& second,
                     const Layout& layout) {
  const auto either_if = [](bool harmless) { return harmless ? Serves::either : Serves::neither; };
  if (first.declares_script && second.declares_script) {
    return Serves::either;
  }
  const std::string_view inside = inside_site(path, layout);
  if (inside.empty()) {
    const std::string data = Path(path).lexically_relative(layout.folder(Scheme::data));
    return either_if(is_stray_for_both(data, first, second) || data.starts_with("share/doc/") ||
                     data.starts_with("share/man/") || data.starts_with("share/licenses/"));
  }
  if (is_stray_for_both(inside, first, second)) {
    return Serves::either;
  }
  if (inside.ends_with("/__init__.py")) {
    return judge_initialisers(cut(inside, "/").first, first, second);
  }
  return either_if(first.text && second.text && is_only_a_script(*first.text) &&
                   is_only_a_script(*second.text));
}

// A project that is named after a module is its home, and another's copy of it is a shim.
bool may_shadow(std::string_view module, const std::string& winner, const std::string& loser) {
  const std::string_view top = cut(module, "/").first;
  const std::string name = normal_name(top);
  return is_stray(top, loser) || is_stray(std::string(top) + ".py", loser) ||
         (top == module && name == winner && name != loser);
}

}  // namespace tfget::inline env
