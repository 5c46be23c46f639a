#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "registry/net/fetcher.hpp"
#include "schema/trust/key.hpp"
#include "schema/trust/updater.hpp"

namespace tfget::inline read {

/// By project, the ids of the only publishers' keys that will do.
using PublisherPins = std::map<std::string, std::set<std::string>>;

/// What a client trusts and remembers: pinned roots and publishers, and the newest metadata seen
/// from each registry, so that older metadata is refused.
class TrustStore {
 public:
  /// `reporter` is told of each grace that is used, and of builds that are not trusted.
  explicit TrustStore(Path folder, Reporter* reporter = nullptr)
      : m_folder(std::move(folder)), m_reporter(reporter) {}

  /// One that keeps nothing, for reading a folder of one's own.
  static TrustStore forgetful() { return TrustStore({}); }
  bool remembers() const { return !m_folder.empty(); }
  void warn(std::string_view message) const;

  /// Takes a fingerprint or the path of a root.json, whose copy is kept, and gives the fingerprint.
  Digest pin(const std::string& root) const;
  /// The copy that `pin` kept; empty if there is none.
  std::string pinned_root(const Digest& fingerprint) const;
  /// Each place has its own memory, so that one mirror may lag behind another. Empty if nothing is
  /// remembered.
  Path memory_of(const Url& url, const Digest& fingerprint) const;

  void pin_publishers(PublisherPins pins) { m_pins = std::move(pins); }
  bool is_pinned(const std::string& project) const { return m_pins.contains(project); }
  /// Why a build that `publisher` signed with `key` breaks the project's pin; empty if it does not.
  std::string broken_pin(const std::string& project, std::string_view publisher,
                         const PublicKey& key) const;
  /// For a project that is about to come unsigned: an integrity Error if it is pinned.
  void refuse_if_pinned(const std::string& project) const;

 private:
  Path root_file(const Digest& fingerprint) const {
    return m_folder / "roots" / (fingerprint.hex() + ".json");
  }

  Path m_folder;
  Reporter* m_reporter;
  PublisherPins m_pins;
};

/// Metadata at an address, remembered as ROLE.json in a folder, or not at all if that is empty.
class FetchedMetadata : public MetadataPlaces {
 public:
  FetchedMetadata(Fetcher& fetcher, const Url& url, Path memory)
      : m_fetcher(&fetcher), m_url(url.as_folder()), m_memory(std::move(memory)) {}

  std::optional<std::string> fetch(const std::string& file, std::uint64_t limit) override;
  std::string recall(const std::string& role) override;
  void keep(const std::string& role, const std::string& bytes) override;

 private:
  Path path_of(const std::string& role) const {
    return m_memory / (percent_encode(role) + ".json");
  }

  Fetcher* m_fetcher;
  Url m_url;
  Path m_memory;
};

/// The file at a relative `path`, which is not escaped, under a folder.
Url url_under(const Url& folder, std::string_view path);

}  // namespace tfget::inline read
