#include "schema/base/windows/registry_key.hpp"

#include <array>

namespace tfget::inline base {

RegistryKey::RegistryKey(HKEY parent, std::string_view name, REGSAM view) : m_view(view) {
  if (::RegOpenKeyExW(parent, to_wide(name).c_str(), 0, KEY_READ | view, &m_key) != ERROR_SUCCESS) {
    m_key = nullptr;
  }
}

Strings RegistryKey::children() const {
  Strings names;
  std::array<wchar_t, 256> name{};
  while (::RegEnumKeyW(m_key, static_cast<DWORD>(names.size()), name.data(), name.size()) ==
         ERROR_SUCCESS) {
    names.push_back(from_wide(name.data()));
  }
  return names;
}

std::string RegistryKey::text(std::string_view name) const {
  std::array<wchar_t, 8192> value{};
  DWORD size = sizeof value;
  return ::RegGetValueW(m_key, nullptr, to_wide(name).c_str(), RRF_RT_REG_SZ, nullptr, value.data(),
                        &size) == ERROR_SUCCESS
             ? from_wide(value.data())
             : "";
}

DWORD RegistryKey::number(std::string_view name) const {
  DWORD value = 0;
  DWORD size = sizeof value;
  ::RegGetValueW(m_key, nullptr, to_wide(name).c_str(), RRF_RT_REG_DWORD, nullptr, &value, &size);
  return value;
}

}  // namespace tfget::inline base
