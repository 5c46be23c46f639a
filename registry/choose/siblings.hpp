#pragma once

#include <string>

#include "schema/compat/judge.hpp"
#include "schema/model/build.hpp"
#include "schema/model/requirement.hpp"

// Siblings are projects that install the same files, so that each replaces the others. What each
// offers is in families.json. Where the wanted device is the CPU, a GPU counts for nothing. Pure.

namespace tfget::inline choose {

/// `name` and its siblings, in the table's order.
Strings sibling_names(const std::string& name);
/// False for a name and itself.
bool are_siblings(const std::string& one, const std::string& other);
/// Whether a sibling may be an empty wheel that depends on this project, as `tensorflow` was on
/// Windows.
bool is_behind_stub(const std::string& name);

/// Whether `name` is `other`, or a sibling that offers all that it does.
bool covers(const std::string& name, const std::string& other, Device device = Device::automatic);
/// The first of `names` that covers them all; empty if none does.
std::string fullest_of(const Strings& names, Device device = Device::automatic);
/// The first sibling that covers all of `names`, among them or not; empty if none does.
std::string cover_of(const Strings& names, Device device = Device::automatic);

/// Whether `build` meets a requirement for `name`, versions apart.
bool stands_for(const Build& build, const std::string& name, Device device = Device::automatic);
/// Whether `build` offers anything that `name` does not.
bool offers_more(const Build& build, const std::string& name, Device device);
/// Whether `build` has something that people choose `name` to be without.
bool is_declined_by(const Build& build, const std::string& name);

/// The requirements of `build` on its own siblings. One that has any is a stub.
std::vector<Requirement> stub_requirements(const Build& build, const MarkerEnvironment& markers);
bool is_stub_of(const Build& stub, const Build& real, const MarkerEnvironment& markers);
/// Whether the two cannot share an environment: they are of one project, or are siblings of which
/// neither is the other's stub.
bool displaces(const Build& incoming, const Build& installed, const MarkerEnvironment& markers);

}  // namespace tfget::inline choose
