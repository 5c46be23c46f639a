#pragma once

#include <string_view>

#include "schema/base/path.hpp"

// The names that tfget gives to the files of a registry or a mirror. It removes no others.

namespace tfget::inline store {

/// 64 hex digits, in lower case.
bool is_digest_name(std::string_view name);
/// A temporary file or folder.
bool is_draft_name(std::string_view name);

// These take a path from the top of a tree.

/// Metadata or a target, as a registry names them.
bool is_signed_path(std::string_view path);
bool is_blob_path(std::string_view path);
/// An upload, or a piece of one.
bool is_upload_path(std::string_view path);
/// What is written to a bucket to try it.
bool is_probe_path(std::string_view path);

/// Whether `inner` is a link or lies behind one, and so may be someone else's.
bool is_behind_link(const Path& folder, std::string_view inner);
/// Whether a folder is missing, or holds at most the temporary files of a command that was killed.
bool holds_only_drafts(const Path& folder);
/// Removes those, from a folder in which no other command is at work.
void discard_drafts(const Path& folder);

}  // namespace tfget::inline store
