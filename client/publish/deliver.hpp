#pragma once

#include <cstdint>

#include "registry/net/fetcher.hpp"
#include "registry/server/web/feedback/records.hpp"

namespace tfget::inline publish {

/// Each posts to a registry's server, or writes to the catalogue of its folder, and returns how
/// often the registry has now been told the same.
std::int64_t deliver(const SmokeReport& report, const Url& registry, Fetcher& fetcher);
std::int64_t deliver(const BuildRequest& request, const Url& registry, Fetcher& fetcher);

}  // namespace tfget::inline publish
