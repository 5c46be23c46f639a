#pragma once

#include <optional>
#include <vector>

#include "registry/net/url.hpp"

// Locks and receipts hold addresses without their secrets. These come back from the addresses that
// the user has configured.

namespace tfget::inline net {

/// Whether its path has a /t/TOKEN, or one of tfget's own tokens.
bool has_secret_path(const Url& url);
/// Whether its login, its path or its query has a secret.
bool has_secret(const Url& url);

/// `recorded` with the login and the /t/TOKEN of the most similar of `configured` on the same
/// server. Nothing if none of them has a secret to add.
std::optional<Url> with_secrets_of(const Url& recorded, const std::vector<Url>& configured);

}  // namespace tfget::inline net
