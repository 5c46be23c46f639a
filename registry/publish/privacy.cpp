#include "registry/publish/privacy.hpp"

#include "schema/base/files.hpp"

namespace tfget::inline publish {

bool is_marked_private(const Path& folder) {
  const auto stamp = stamp_of(folder / private_mark);
  return stamp && !stamp->directory;
}

void mark_private(const Path& folder, bool is_private) {
  if (is_private != is_marked_private(folder)) {
    is_private ? write_file(folder / private_mark, "") : discard(folder / private_mark);
  }
}

}  // namespace tfget::inline publish
