#pragma once

#include <map>
#include <mutex>

#include "schema/base/digest.hpp"
#include "schema/base/file.hpp"

namespace tfget::inline base {

/// Any number of named locks between processes, in one file and with one handle. Those who use a
/// thing share its lease, and whoever would remove it must seize that. The system drops them when
/// this object or its process ends. Where the file cannot be made or locked, all is granted. Safe
/// from several threads.
class Leases {
 public:
  /// Nothing is opened until it is needed.
  explicit Leases(Path path) : m_path(std::move(path)) {}
  Leases(const Leases&) = delete;
  Leases& operator=(const Leases&) = delete;
  ~Leases();

  /// Waits while another has seized it.
  void share(const Digest& name);
  /// False if another has it.
  bool try_seize(const Digest& name) { return try_set(name, Hold::seized); }
  void release(const Digest& name) { try_set(name, Hold::none); }

 private:
  enum class Hold { none, shared, seized };

  bool try_set(const Digest& name, Hold wanted);
  // These two are the system's.
  SystemHandle open() const;
  bool try_change(std::uint32_t byte, Hold present, Hold wanted) const;

  Path m_path;
  std::mutex m_mutex;
  std::optional<SystemHandle> m_handle;
  std::map<std::uint32_t, Hold> m_held;
};

}  // namespace tfget::inline base
