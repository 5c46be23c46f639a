#pragma once

#include <optional>
#include <vector>

#include "client/fetch/downloader.hpp"
#include "client/plan/plan.hpp"
#include "registry/choose/pythons.hpp"

// Which Pythons would serve a request, before any is sought.

namespace tfget::inline interpreter {

/// The hosts, `assuming` that Python.
TargetEnv assumed_env(const std::vector<Host>& hosts, const NumericVersion& python);

/// Whether something in `refusal` was made for another Python, and for that of `env`.
bool would_mend(const Selection& refusal, const TargetEnv& env);

/// "Python 3.6, 3.5 or 2.7", or "Python 3.12 or later".
std::string series_text(std::vector<NumericVersion> series);

}  // namespace tfget::inline interpreter
