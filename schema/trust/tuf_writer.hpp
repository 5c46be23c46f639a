#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "schema/base/time.hpp"
#include "schema/trust/statement.hpp"

namespace tfget::inline trust {

/// The keys that sign a registry's metadata from day to day. The root key is not among them.
struct OnlineKeys {
  PrivateKey targets;
  PrivateKey snapshot;
  PrivateKey timestamp;
};

/// Each online role with its key, in the order of the members.
inline constexpr std::array online_roles{std::pair{"targets", &OnlineKeys::targets},
                                         std::pair{"snapshot", &OnlineKeys::snapshot},
                                         std::pair{"timestamp", &OnlineKeys::timestamp}};

/// A registry's first root.
std::string sign_first_root(const PrivateKey& root, const OnlineKeys& online, Time expires);

/// One moment of a registry, as the bytes of three files that share a version.
struct SignedMoment {
  std::string targets;
  std::string snapshot;
  std::string timestamp;
};

/// With `successors` it is signed by both, and so holds on either side of a rotation.
SignedMoment sign_moment(const std::map<std::string, BlobId>& targets, const OnlineKeys& keys,
                         std::int64_t version, Time expires,
                         const std::optional<OnlineKeys>& successors = {});

}  // namespace tfget::inline trust
