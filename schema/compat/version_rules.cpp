// Libraries that the host has under the right name, but at a version that the build refuses.

#include "schema/base/ranges.hpp"
#include "schema/compat/backends.hpp"
#include "schema/compat/framework.hpp"
#include "schema/compat/trial.hpp"

namespace tfget::inline compat {
namespace {

/// cuDNN keeps its interface from one minor to the next only from this major on.
constexpr std::uint32_t first_stable_cudnn = 7;

void check_cudnn(Trial& trial) {
  const Need* need = trial.find_need("cudnn");
  if (need == nullptr || !need->present || !trial.cudnn) {
    return;
  }
  const NumericVersion& built = *trial.cudnn;
  const bool has_minor = built.size() > 1;
  const bool exact = needs_same_cudnn_minor(trial);
  std::string wanted = fmt::format("cuDNN {}", has_minor ? built.major_minor().str() : built.str());
  if (has_minor) {
    wanted += exact ? " and no other minor" : fmt::format(" or a later {}.x", built[0]);
  }
  const auto& own = need->version;
  const bool comparable = has_minor && own && own->size() > 1;
  if ((own && (*own)[0] != built[0]) ||
      (comparable && (exact ? (*own)[1] != built[1] : (*own)[1] < built[1]))) {
    trial.add(
        Cause::library_version, trial.gpu_lost(),
        fmt::format("needs {}; the host's {} is {}", wanted, need->stated->name, own->str()),
        fmt::format("install {}, and see that no other copy comes first on the path", wanted));
  } else if (!comparable && (exact || built[1] > 0)) {
    trial.add(Cause::library_version, Verdict::works,
              fmt::format("needs {}; the minor version of the host's {} is not known", wanted,
                          need->stated->name),
              "look up CUDNN_MINOR in cudnn_version.h or cudnn.h");
  }
}

void check_cuda_runtime(Trial& trial) {
  const Need* need = trial.find_need("cudart");
  if (need != nullptr && need->version && trial.cuda &&
      is_below(*need->version, trial.cuda->major_minor()) &&
      has_trait(trial.build, trial.os, Trait::checks_cuda_minor)) {
    trial.add(Cause::library_version, trial.gpu_lost(),
              fmt::format("refuses a CUDA older than {}; the host's {} is {}", trial.cuda->str(),
                          need->stated->name, need->version->str()),
              fmt::format("install CUDA {} or a later {}.x", trial.cuda->str(), (*trial.cuda)[0]));
  }
}

/// A link named libcublas.so.9.0 to 9.1 is a popular cure that the loader sees through.
void check_renamed_cuda(Trial& trial) {
  for (const Need& need : trial.needs) {
    if (need.use != LibraryUse::linked || need.name.group != LibraryGroup::cuda || !need.version) {
      continue;
    }
    const auto named = NumericVersion::try_parse(need.name.suffix);
    if (named && named->size() == 2 && (*named)[0] < first_stable_cuda &&
        need.version->size() > 1 && need.version->major_minor() != *named) {
      trial.add(
          Cause::library_version, Verdict::fails,
          fmt::format("needs CUDA {}; the host's {} is really {}", named->str(), need.stated->name,
                      need.version->str()),
          fmt::format("install CUDA {}; a symbolic link to another release's library does not load",
                      named->str()));
      return;
    }
  }
}

void check_backends(Trial& trial) {
  const Build& build = trial.build;
  if (build.backends.empty() || !build.cuda || backend_for(build, *build.cuda) != nullptr) {
    return;
  }
  const std::string chooser = backend_chooser(build);
  const auto held = mapped(build.backends, [](const Backend& each) { return each.cuda.str(); });
  trial.add(Cause::library_version, trial.gpu_lost(),
            fmt::format("has libraries for CUDA {}, and none for the {} that {} uses",
                        join(held, ", "), build.cuda->str(), chooser),
            fmt::format("take another release of {}, or a {} built for one of those CUDA versions",
                        build.name, chooser));
}

void check_msvc(Trial& trial) {
  const Need* need = trial.find_need("msvcp140");
  const auto& least = trial.build.msvc;
  if (!least || need == nullptr || !need->present) {
    return;
  }
  const std::string wanted = fmt::format("msvcp140.dll {} or later", least->str());
  if (!need->version) {
    trial.note_host_unknown(Cause::library_version, wanted, "version is", "tfget host");
  } else if (is_below(*need->version, *least)) {
    const std::string path = lookup(trial.host.library_paths, need->stated->name).value_or("");
    trial.add(Cause::library_version, Verdict::fails,
              fmt::format("needs {}, and crashes with the host's {}", wanted, need->version->str()),
              path.empty() || contains(lower(path), "system32")
                  ? "install the current Visual C++ redistributable"
                  : fmt::format("update or remove {}, which is loaded before the system's", path));
  }
}

}  // namespace

bool needs_same_cudnn_minor(const Trial& trial) {
  return trial.cudnn && trial.cudnn->size() > 1 &&
         ((*trial.cudnn)[0] < first_stable_cudnn ||
          has_trait(trial.build, trial.os, Trait::same_cudnn_minor));
}

void check_library_versions(Trial& trial) {
  check_cudnn(trial);
  check_cuda_runtime(trial);
  check_renamed_cuda(trial);
  check_backends(trial);
  check_msvc(trial);
}

}  // namespace tfget::inline compat
