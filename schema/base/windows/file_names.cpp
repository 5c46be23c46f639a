#include <algorithm>
#include <map>
#include <set>

#include "schema/base/error.hpp"
#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {
namespace {

/// As NTFS compares names.
std::wstring without_case(std::string_view path) {
  std::wstring text = to_wide(path);
  ::CharUpperBuffW(text.data(), static_cast<DWORD>(text.size()));
  return text;
}

/// With any extension, too.
bool names_a_device(std::string_view name) {
  static const std::set<std::string_view> plain{"con", "prn", "aux", "nul", "conin$", "conout$"};
  static const std::set<std::string_view> superscripts{"\xc2\xb9", "\xc2\xb2", "\xc2\xb3"};
  std::string stem = lower(cut(name, ".").first);
  stem.erase(stem.find_last_not_of(' ') + 1);
  std::string_view number = stem;
  return plain.contains(stem) || ((consume(number, "com") || consume(number, "lpt")) &&
                                  (superscripts.contains(number) ||
                                   (number.size() == 1 && number >= "1" && number <= "9")));
}

std::string_view fault_of(std::string_view name) {
  if (name.find_first_of("<>:\"|?*") != std::string_view::npos) {
    return "holds one of < > : \" | ? *";
  }
  if (name.ends_with('.') || name.ends_with(' ')) {
    return "has a name that ends in a dot or a space";
  }
  return names_a_device(name) ? "has the name of a device" : "";
}

}  // namespace

void check_file_names(const std::vector<std::string_view>& paths) {
  std::map<std::wstring, std::string_view> files;
  for (const std::string_view path : paths) {
    for (const std::string& name : split(path, '/')) {
      if (const std::string_view fault = fault_of(name); !fault.empty()) {
        fail(ErrorKind::usage, "the path {} {}, which Windows does not allow", quoted_input(path),
             fault);
      }
    }
    files.try_emplace(without_case(path), path);
  }
  for (const std::string_view path : paths) {
    // Folders that differ in case merge without harm, but a file cannot also be a folder.
    for (auto end = path.size(); end != std::string_view::npos; end = path.rfind('/', end - 1)) {
      if (const auto twin = files.find(without_case(path.substr(0, end)));
          twin != files.end() && twin->second != path) {
        fail(ErrorKind::usage,
             "the paths {} and {} differ only in case, so Windows would take them for one file",
             quoted_input(twin->second), quoted_input(path.substr(0, end)));
      }
    }
  }
}

}  // namespace tfget::inline base
