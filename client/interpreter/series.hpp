#pragma once

#include <optional>
#include <vector>

#include "client/fetch/acquire.hpp"
#include "client/plan/plan.hpp"

// Which Pythons would serve a request, before any is sought.

namespace tfget {

/// Every series that might be provided, the newest first, or those that `wanted` allows.
std::vector<Dotted> all_series(const std::optional<Dotted>& wanted);

/// `hosts`, as if an ordinary CPython of that release were their only one. A series stands for its
/// last release.
std::vector<Host> supposing(std::vector<Host> hosts, const Dotted& python);
Destination supposed_destination(const std::vector<Host>& hosts, const Dotted& python);

/// Whether something in `refusal` was made for another Python, and for that of `destination`.
bool would_mend(const Selection& refusal, const Destination& destination);

/// "Python 3.6, 3.5 or 2.7", or "Python 3.12 or later".
std::string series_text(std::vector<Dotted> series);

}  // namespace tfget
