#pragma once

#include <span>
#include <unordered_map>

#include "client/env/environment.hpp"
#include "client/env/overlap.hpp"

namespace tfget::inline env {

/// A file as one installed package lists it.
struct Holding {
  const Installed* package;
  std::optional<Digest> sha256;

  /// Whether these are its bytes. A list without digests vouches for any.
  bool vouches_for(const Digest& found) const { return sha256.value_or(found) == found; }
};

/// Hashes and compares paths as the system does, so without regard to case on Windows.
struct SamePath {
  std::size_t operator()(std::string_view path) const;
  bool operator()(std::string_view left, std::string_view right) const;
};
template <class Key, class Value>
using PathMap = std::unordered_map<Key, Value, SamePath, SamePath>;

/// Which installed packages list each file.
class Owners {
 public:
  explicit Owners(const std::vector<const Installed*>& packages);

  std::span<const Holding> of(const std::string& path) const;
  /// One other than `except` whose list has the bytes that are now at `path`; null if none has.
  const Holding* present_at(const std::string& path, const Installed* except = nullptr) const;
  const PathMap<std::string, std::vector<Holding>>& all() const { return m_holdings; }

 private:
  PathMap<std::string, std::vector<Holding>> m_holdings;
};

/// Nothing unless a file, or a link to one, is there.
std::optional<Digest> digest_at(const Path& path);

/// The text of a .py file; empty if it is anything else, or is too long to be judged by its text.
std::string source_at(const Path& path);

/// The package's own bytes for `path` are taken from there, or else from its spare copy.
Holder holder_of(const Holding& holding, const std::string& path, const Layout& layout);

/// The script that `package` declares at `path`, if it does.
std::optional<EntryPoint> script_at(const Installed& package, const std::string& path,
                                    const Layout& layout);

}  // namespace tfget::inline env
