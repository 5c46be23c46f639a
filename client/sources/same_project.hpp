#pragma once

#include "client/sources/source.hpp"

namespace tfget::inline sources {

/// Whether two indexes' listings of `name` are shown to be of one project, by something that a
/// stranger who only knows the name and its versions could not arrange.
bool are_one_project(const std::string& name, const ProjectListing& left,
                     const ProjectListing& right);

}  // namespace tfget::inline sources
