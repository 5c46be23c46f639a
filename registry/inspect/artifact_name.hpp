#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/archive/wheel.hpp"

namespace tfget::inline inspect {

/// A file's name without what browsers add, such as " (1)" and "%2B", and safe in a path.
std::string tidy_filename(std::string_view filename);

/// The name that a wheel should have. Its project and version come from its metadata; the rest
/// comes from `filename` where that is still a wheel's name.
WheelName true_wheel_name(std::string_view filename, const Metadata& metadata, const Tag& inner);

struct NameGuess {
  std::string name;  ///< In normal form; empty if there is none.
  std::optional<Version> version;
};

/// "libtensorflow-gpu-linux-x86_64-1.12.0.tar.gz" is libtensorflow 1.12.0.
NameGuess guess_library_name(std::string_view filename);

}  // namespace tfget::inline inspect
