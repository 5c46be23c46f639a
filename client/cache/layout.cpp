#include "client/cache/layout.hpp"

#include "schema/base/files.hpp"

namespace tfget::cache_layout {

Path move_to_trash(const Path& root, const Path& path) {
  Path place = root / trash / random_hex(8);
  if (try_make_directories(place.parent_path()) || try_move(path, place)) {
    discard(path);  // A full disk may have no room for another name.
  }
  return place;
}

}  // namespace tfget::cache_layout
