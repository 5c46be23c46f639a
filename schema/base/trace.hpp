#pragma once

#include <functional>
#include <string_view>

// The account that --verbose gives of each request, child and cached file. It comes from layers
// that have no Reporter.

namespace tfget::inline base {

/// To be called while no other thread runs. An empty function ends the account.
void trace_with(std::function<void(std::string_view)> sink);
void trace(std::string_view message);

}  // namespace tfget::inline base
