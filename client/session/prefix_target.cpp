#include "client/session/prefix_target.hpp"

#include <algorithm>

#include "schema/base/files.hpp"
#include "schema/model/name.hpp"

namespace tfget {

PrefixTarget::PrefixTarget(Session& session, const std::string& folder,
                           const TargetOptions& environment, Target::Access access) {
  using Access = Target::Access;
  if (environment.is_named()) {
    fail(ErrorKind::usage, "--prefix is for C libraries, and goes with neither --env nor --python");
  }
  const Path root = real_path(folder);
  session.use_receipts_in(root);
  m_existed = stamp_of(root).has_value();
  if (m_existed ? !is_folder(root) : access == Access::check || access == Access::change) {
    fail(ErrorKind::usage, "there is no folder {}{}", root.string(),
         m_existed ? ", but a file of that name" : "");
  }
  if (access >= Access::change && m_existed && !is_writable(root)) {
    fail(ErrorKind::failure, "the prefix {} is read-only", root.string());
  }
  if (access >= Access::change) {
    m_lock.emplace(root, session.reporter());
  } else {
    m_is_unfinished = wait_to_read(root, session.reporter()) != Unfinished::nothing;
  }
  m_prefix.emplace(root);
}

std::vector<const PrefixPackage*> PrefixTarget::all() const {
  std::vector<const PrefixPackage*> packages;
  for (const PrefixPackage& package : m_prefix->packages()) {
    packages.push_back(&package);
  }
  std::ranges::stable_partition(packages, &PrefixPackage::is_library);
  return packages;
}

std::vector<const PrefixPackage*> PrefixTarget::named(const Strings& names) const {
  std::vector<const PrefixPackage*> found;
  for (const std::string& text : names) {
    const std::string name = parse_project_name(text);
    const auto is_named = [&, library = m_prefix->library_for(name)](const PrefixPackage& package) {
      return &package == library || package.metadata.name == name;
    };
    if (std::ranges::none_of(m_prefix->packages(), is_named)) {
      fail(ErrorKind::usage, "{} is not installed in {}", text, root().string());
    }
    for (const PrefixPackage& package : m_prefix->packages()) {
      if (is_named(package) && std::ranges::count(found, &package) == 0) {
        found.push_back(&package);
      }
    }
  }
  return found;
}

}  // namespace tfget
