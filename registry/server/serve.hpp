#pragma once

#include <functional>
#include <optional>

#include "registry/server/core/service.hpp"
#include "registry/server/http/server.hpp"

namespace tfget::inline server {

struct ServeOptions {
  /// Its `is_private` is set from the catalogue, and so is its `public_url` unless that is given.
  ServiceOptions service;
  ListenOptions listen;
  /// Whether reading takes a token. The catalogue remembers it, so that a forgotten flag exposes
  /// nothing.
  std::optional<bool> is_private;
  bool log_requests = true;
};

/// Runs until it is told to stop. `on_ready` gets the address once requests are taken.
void serve(ServeOptions options, const std::function<void(const std::string& url)>& on_ready);

}  // namespace tfget::inline server
