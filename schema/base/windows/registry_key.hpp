#pragma once

#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {

/// A key of Windows's registry, to read. One that is missing reads as empty.
class RegistryKey {
 public:
  RegistryKey(HKEY parent, std::string_view name, REGSAM view = 0);
  RegistryKey(const RegistryKey&) = delete;
  RegistryKey& operator=(const RegistryKey&) = delete;
  ~RegistryKey() { ::RegCloseKey(m_key); }

  RegistryKey child(std::string_view name) const { return {m_key, name, m_view}; }
  Strings children() const;
  std::string text(std::string_view name) const;
  DWORD number(std::string_view name) const;

 private:
  HKEY m_key = nullptr;
  REGSAM m_view;
};

}  // namespace tfget::inline base
