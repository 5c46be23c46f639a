#pragma once

#include <cstddef>
#include <functional>

namespace tfget::inline base {

/// The cores to use, capped so that memory stays bounded on large machines.
std::size_t worker_count();

/// Calls `work` with each index below `count`, in order of starting, on up to `threads` threads.
/// After an exception no more are started, and the first one is rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  std::size_t threads = worker_count());

}  // namespace tfget::inline base
