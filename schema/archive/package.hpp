#pragma once

#include <string>

#include "schema/archive/members.hpp"

// The packages that vendors ship, which are archives of archives. None is ever run.

namespace tfget::inline archive {

enum class PackageFormat {
  archive,   ///< A tar, a zip or a 7z; so also conda's older .tar.bz2.
  conda,     ///< A zip of two zstd tars.
  debian,    ///< An ar archive of two tars.
  makeself,  ///< A shell script with tars after it.
};

/// Whether these first bytes, of which 1 KiB is enough, are a makeself archive's.
bool starts_like_makeself(std::string_view start);
bool starts_like_debian(std::string_view start);
PackageFormat package_format_of(const ByteSource& source);

/// Debian's control files are listed under this folder, as `dpkg-deb --raw-extract` has them.
inline constexpr std::string_view debian_control_folder = "DEBIAN/";

/// Returns whether to go on.
using MemberVisitor = std::function<bool(const Member& member, ByteStream& content)>;

/// Visits the files that a package would install, and its metadata. False if `visit` stopped it.
bool walk_package(const ByteSource& source, ExtractionLimit& allowance, const MemberVisitor& visit);
bool walk_debian(ByteStream& stream, ExtractionLimit& allowance, const MemberVisitor& visit);
bool walk_makeself(ByteStream& stream, ExtractionLimit& allowance, const MemberVisitor& visit);

/// What a makeself archive calls itself. Takes nothing from `stream`.
std::string makeself_label(ByteStream& stream);

}  // namespace tfget::inline archive
