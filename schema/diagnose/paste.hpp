#pragma once

#include "schema/base/text.hpp"
#include "schema/model/host.hpp"

namespace tfget::inline diagnose {

/// The machine that pasted output describes; docs/hosts.md lists the forms. Each text may hold
/// several, in any encoding that `decode_text` reads. What they do not say is listed in
/// `Host::unknown`, and nothing but the parsed fields is kept. Pure.
///
/// Throws a usage Error, which says what to paste, if nothing in any text is recognised.
Host host_from_pastes(const Strings& texts);

}  // namespace tfget::inline diagnose
