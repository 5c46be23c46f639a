#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/model/build.hpp"
#include "schema/model/requirement.hpp"

// What is known of particular projects, from families.json. The code here names none of them.

namespace tfget::inline choose {

/// Why a framework's plain name leaves a GPU idle, and what would not.
struct GpuAdvice {
  std::string os;  ///< Empty for any.
  /// It holds only for hosts that can run this.
  std::optional<NumericVersion> cuda;
  std::string why;
  std::string remedy;
};

/// The names of one framework, which come from one source and share a pin. Any may be empty.
struct Family {
  std::string plain;
  std::string gpu;  ///< The name that asks for a GPU.
  std::string cpu;  ///< The name that asks for a build without CUDA.
  bool plain_may_use_cuda = false;
  std::string smoke;  ///< Its smoke test.
  /// The dependencies that hold its GPU code.
  Strings gpu_plugins;
  /// The first that holds counts.
  std::vector<GpuAdvice> for_a_gpu;

  Strings names() const;
};

/// Null for a project that is in none.
const Family* family_of(std::string_view name);
/// The names in every family.
Strings known_projects();
/// One name for all the siblings of which an environment holds one. Any other project has its own,
/// as does a sibling that is installed beside its stub.
std::string family_key(const std::string& name);
/// `name` and the rest of its family.
Strings family_names(const std::string& name);

/// Whether a search for `query` lists `project`: by part of its name, or by its family.
bool is_found_by(const std::string& project, const std::string& query);

/// Whether the official wheels of this release use CUDA under the family's plain name.
bool is_known_to_use_cuda(const Build& build);

bool is_gpu_plugin(std::string_view name);
/// Whether only its maker's builds of it are of use: it is a framework with compiled code of its
/// own.
bool is_never_built(std::string_view name);
/// Whether a project only carries libraries for others, and so cannot be judged on its own.
bool is_runtime_package(std::string_view name);

/// A limit that a release turned out to need after it was published.
struct Bound {
  Requirement requirement;
  std::string why;
  bool stops_import = false;
  /// Whether it needs that project too, and only does not say so.
  bool is_needed = false;
};
std::vector<Bound> known_bounds(const Build& build);
/// Whether `build` refuses to be imported beside a `dependency` that its metadata rules out, or
/// for "cuda", beside a framework for another minor than its own.
bool checks_at_import(const Build& build, const std::string& dependency);

/// The smoke test that computes with this project; empty if it has none of its own.
std::string smoke_test_of(const std::string& name);
/// Requested packages are smoke-tested, and so is a dependency that has a test of its own.
bool is_smoke_tested(const std::string& name, bool requested);

}  // namespace tfget::inline choose
