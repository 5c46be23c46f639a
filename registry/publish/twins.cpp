// What is published stays as it was: no two live builds differ in their bytes alone.

#include "registry/publish/twins.hpp"

#include <algorithm>
#include <tuple>

#include "registry/inspect/package_needs.hpp"
#include "registry/publish/registry.hpp"
#include "registry/publish/summary.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline publish {
namespace {

std::set<std::string> needed_libraries(const Build& build) {
  std::set<std::string> names;
  for (const LibraryNeed& need : build.libraries) {
    if (need.use != LibraryUse::optional) {
      names.insert(need.name);
    }
  }
  return names;
}

}  // namespace

bool are_namesakes(const Build& one, const Build& other) {
  return one.name == other.name && one.version == other.version && one.kind == other.kind &&
         std::ranges::is_permutation(one.tag.pythons, other.tag.pythons) &&
         std::ranges::is_permutation(one.tag.abis, other.tag.abis) &&
         std::ranges::is_permutation(one.tag.platforms, other.tag.platforms);
}

bool have_same_needs(const Build& one, const Build& other) {
  const auto needs = [](const Build& build) {
    return std::tie(build.isa, build.glibc, build.glibcxx, build.cuda, build.cudnn, build.sass,
                    build.ptx, build.ptx_version, build.unknown, build.msvc,
                    build.executable_stack);
  };
  const auto code = [](const Backend& backend) {
    return std::tie(backend.cuda, backend.sass, backend.ptx);
  };
  // A build that an older inspector read says nothing of these.
  const bool import_alike =
      std::min(one.inspector, other.inspector) < first_to_read_package_needs ||
      std::tie(one.imports.symbols, one.numpy) == std::tie(other.imports.symbols, other.numpy);
  return needs(one) == needs(other) && import_alike &&
         std::ranges::equal(one.backends, other.backends, {}, code, code) &&
         needed_libraries(one) == needed_libraries(other);
}

Registry::Namesakes Registry::namesakes_of(const Statement& statement) {
  const Publishers keys = publishers();
  const Revocations revoked = m_catalog.revocations();
  std::vector<CatalogBuild> rows = rows_of(statement.build.name);
  std::erase_if(rows, [&](const CatalogBuild& row) {
    return row.sha256 == statement.artifact.sha256 ||
           (!row.summary.empty() && !are_namesakes(summary_in(row).build, statement.build));
  });
  enum class Likeness { none, name, needs };
  std::vector<Likeness> likeness(rows.size());
  parallel_for(rows.size(), [&](std::size_t index) {
    const auto other = SignedStatement::verify(rows[index].envelope.view(),
                                               keys.at(rows[index].listing.publisher));
    if (const Build& build = other.statement().build; are_namesakes(build, statement.build)) {
      // An old release may have been uploaded as a .zip and as a .tar.gz.
      const bool is_other_format =
          build.kind == ArtifactKind::sdist && other.statement().filename != statement.filename;
      likeness[index] = have_same_needs(build, statement.build) && !is_other_format
                            ? Likeness::needs
                            : Likeness::name;
    }
  });
  Namesakes found;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Listing& listing = rows[index].listing;
    if (likeness[index] == Likeness::none) {
      continue;
    }
    const bool is_live = !listing.yanked && !revoked.contains(listing.publisher);
    found.next_turn = std::max(found.next_turn, listing.turn + 1);
    found.any_live = found.any_live || is_live;
    if (is_live && likeness[index] == Likeness::needs) {
      found.twins.push_back(std::move(rows[index]));
    }
  }
  return found;
}

void Registry::yank_as_replaced(CatalogBuild build, const Digest& successor, Time now) {
  build.listing.yanked = "replaced by sha256:" + successor.hex();
  m_catalog.put_build(build);
  record(now, "yank", statement_of(build).build.title(), *build.listing.yanked, build.sha256.hex());
}

void Registry::requeue_builds_of(const std::string& publisher, Time now) {
  auto returning = mapped(m_catalog.builds_by(publisher), [&](const CatalogBuild& build) {
    return std::pair(build, namesakes_of(statement_of(build)));
  });
  for (auto& [build, namesakes] : returning) {
    if (!build.listing.yanked && !namesakes.twins.empty()) {
      yank_as_replaced(std::move(build), namesakes.twins.back().sha256, now);
    } else if (namesakes.any_live) {
      // Behind those that were listed meanwhile, and in their own order among themselves.
      build.listing.turn += std::max(namesakes.next_turn, build.listing.turn + 1);
      m_catalog.put_build(build);
    }
  }
}

}  // namespace tfget::inline publish
