#include "schema/base/conceal.hpp"

#include <algorithm>
#include <cwchar>

#include "schema/base/secret.hpp"
#include "schema/base/system.hpp"
#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {

// Other processes read the command line from the buffer that GetCommandLineW points to.
void conceal_own_secrets(int count, char** values) {
  const Strings given = own_arguments(count, values);
  const Strings shown = arguments_without_secrets(given);
  if (shown == given) {
    return;
  }
  wchar_t* line = ::GetCommandLineW();
  const std::size_t room = std::wcslen(line);
  std::fill_n(line, room, L' ');
  to_wide("tfget " + join(shown, " ")).copy(line, room);
}

}  // namespace tfget::inline base
