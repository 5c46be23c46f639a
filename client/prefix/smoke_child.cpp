#include "client/prefix/smoke_child.hpp"

#include <cstdio>

#include "client/smoke/child.hpp"

namespace tfget::inline prefix {
namespace {

struct Test {
  TestOutcome (*run)(const SharedLibrary&, std::size_t);
  std::map<std::string, std::optional<std::string>> variables;
};

const Test& test_named(const std::string& name) {
  // TensorFlow passes over a small GPU beside a large one, and logs why it skips one only at this
  // level.
  static const std::map<std::string, Test> tests = {{"tensorflow",
                                                     {test_tensorflow,
                                                      {{"TF_FORCE_GPU_ALLOW_GROWTH", "true"},
                                                       {"TF_MIN_GPU_MULTIPROCESSOR_COUNT", "1"},
                                                       {"TF_CPP_MIN_LOG_LEVEL", "0"}}}}};
  return tests.at(name);
}

std::string& current_stage() {
  static std::string stage = "starting";
  return stage;
}

void report(Json event) {
  const std::string line =
      fmt::format("\n{}{}\n", smoke_event_mark, event.set("stage", current_stage()).dump());
  std::fputs(line.c_str(), stdout);
  std::fflush(stdout);
}

TestOutcome load_and_test(const Path& path, const std::string& test, std::size_t gpus) {
  const std::string name = path.filename().string();
  enter_stage("loading " + name);
  std::string problem;
  const auto library = SharedLibrary::load(path.string(), problem);
  if (!library) {
    throw TestFailure("import", problem);
  }
  return test.empty() ? TestOutcome{"loaded " + name} : test_named(test).run(*library, gpus);
}

}  // namespace

void enter_stage(const std::string& stage) {
  current_stage() = stage;
  report(Json::object());
}

std::map<std::string, std::optional<std::string>> library_test_variables(const std::string& test) {
  return test.empty() ? decltype(Test::variables)() : test_named(test).variables;
}

int run_library_test(const Strings& arguments) {
  try {
    const TestOutcome outcome =
        load_and_test(arguments.at(0), arguments.at(1), parse_uint(arguments.at(2)).value_or(0));
    report(Json::object({{"ran", outcome.ran}, {"devices", outcome.devices}}));
    return 0;
  } catch (const std::exception& error) {
    constexpr std::size_t longest = 600;
    const auto* failure = dynamic_cast<const TestFailure*>(&error);
    report(Json::object({{"error", printable(join(words(error.what()), " ").substr(0, longest))},
                         {"cause", failure != nullptr ? failure->cause : "error"}}));
    return 1;
  }
}

}  // namespace tfget::inline prefix
