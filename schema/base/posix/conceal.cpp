#include "schema/base/conceal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "schema/base/secret.hpp"

namespace tfget::inline base {
namespace {

/// The system shows the memory in which it passed the text, whose length cannot change.
void overwrite_in_place(char* text, std::string_view shown) {
  const std::size_t room = std::strlen(text);
  std::fill_n(text, room, '\0');
  shown.copy(text, room);
}

void conceal_variables() {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    entries.push_back(*entry);
  }
  for (char* entry : entries) {
    const std::string name(cut(entry, "=").first);
    const std::string value(cut(entry, "=").second);
    if (variable_without_secrets(name, value) != value &&
        ::setenv(name.c_str(), value.c_str(), 1) == 0) {
      overwrite_in_place(entry, name + "=");
    }
  }
}

}  // namespace

void conceal_own_secrets(int count, char** values) {
  const Strings given(values, values + count);
  const Strings shown = arguments_without_secrets(given);
  for (std::size_t i = 1; i < given.size(); ++i) {
    if (shown[i] != given[i]) {
      overwrite_in_place(values[i], shown[i]);
    }
  }
  conceal_variables();
}

}  // namespace tfget::inline base
