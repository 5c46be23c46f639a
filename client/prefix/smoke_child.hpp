#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include "schema/base/system.hpp"
#include "schema/base/text.hpp"

// A library may crash or hang whoever loads it, so it is tested in a child: another run of this
// program with `library_test_command` as its first argument.

namespace tfget::inline prefix {

inline constexpr std::string_view library_test_command = "--internal-library-test";

/// The child's side. `arguments` are the library's path, the test's name or an empty one, and the
/// number of GPUs to use. It reports as client/smoke/child.hpp says, and returns its exit code.
int run_library_test(const Strings& arguments);

/// What the child must be started with.
std::map<std::string, std::optional<std::string>> library_test_variables(const std::string& test);

// The rest is for the frameworks' tests.

/// Ends a test with one of SmokeResult's causes.
struct TestFailure : std::runtime_error {
  TestFailure(const char* the_cause, const std::string& message)
      : std::runtime_error(message), cause(the_cause) {}
  const char* cause;
};

struct TestOutcome {
  std::string ran;
  Strings devices;
};

/// Says what the child is about to do, in case it does not survive that.
void enter_stage(const std::string& stage);

/// With `gpus` above zero, it must use that many or fail.
TestOutcome test_tensorflow(const SharedLibrary& library, std::size_t gpus);

}  // namespace tfget::inline prefix
