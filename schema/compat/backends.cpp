#include "schema/compat/backends.hpp"

#include <algorithm>

#include "schema/compat/framework.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline compat {

const Backend* backend_for(const Build& build, const NumericVersion& cuda) {
  const bool has_minor = cuda.size() > 1;
  const bool exact = has_minor && has_trait(build, "", Trait::same_cuda_minor);
  const Backend* oldest = nullptr;
  for (const Backend& backend : build.backends) {
    if (backend.cuda[0] != cuda[0] || (exact && backend.cuda[1] != cuda[1])) {
      continue;
    }
    if (!has_minor || backend.cuda[1] <= cuda[1]) {
      return &backend;
    }
    oldest = &backend;
  }
  return oldest;
}

Build with_backend(Build build, const Backend& backend) {
  build.cuda = backend.cuda;
  build.sass = backend.sass;
  build.ptx = backend.ptx;
  build.ptx_version = backend.ptx_version;
  build.libraries = backend.libraries;
  build.backends.clear();
  return build;
}

std::string backend_chooser(const Build& build) {
  for (const Backend& backend : build.backends) {
    for (const LibraryNeed& need : backend.libraries) {
      if (need.provider == "torch" && LibraryName::parse(need.name).is_gpu()) {
        return need.provider;
      }
    }
  }
  return {};
}

Build with_backend_for(Build build, const NumericVersion& cuda) {
  if (const Backend* backend = backend_for(build, cuda)) {
    return with_backend(build, *backend);
  }
  build.cuda = cuda;
  return build;
}

}  // namespace tfget::inline compat
