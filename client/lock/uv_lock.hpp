#pragma once

#include "client/lock/lock.hpp"
#include "client/lock/view.hpp"
#include "schema/model/marker.hpp"

namespace tfget::inline lock {

/// By its name: uv.lock, or SCRIPT.py.lock. Other tools write requirements under names in .lock.
bool is_uv_lock(const Path& path);

/// What `uv sync --all-packages` would install in one environment: every member of the workspace,
/// the project's default groups, and the extras and groups that are named.
Lock read_uv_lock(const Path& path, const MarkerEnvironment& environment,
                  const PartOptions& choice);

}  // namespace tfget::inline lock
