// Answers questions about versions, markers and tags. Each line of input is a JSON array of a
// question's name and its arguments; each line of output is the answer, or null for invalid input.

#include "schema/base/file.hpp"
#include "schema/base/limits.hpp"
#include "schema/compat/judge.hpp"
#include "schema/model/requirement.hpp"

namespace tfget {
namespace {

using Question = std::vector<JsonView>;

Json order(const Question& question) {
  const auto order = question.at(1).as<Version>() <=> question.at(2).as<Version>();
  return int{std::is_gt(order)} - int{std::is_lt(order)};
}

Json matches(const Question& question) {
  const auto range = question.at(1).as<Specifiers>();
  return Json::array(question.at(2).items(), [&](const JsonView& version) {
    return range.contains(version.as<Version>());
  });
}

Json marker(const Question& question) {
  MarkerEnvironment environment;
  for (const auto& [name, value] : question.at(2).members()) {
    environment[name] = value.str();
  }
  return question.at(1).as<Marker>().holds(environment, environment["extra"]);
}

Json requirement(const Question& question) {
  const auto parsed = question.at(1).as<Requirement>();
  return Json::object({{"name", parsed.name},
                       {"extras", parsed.extras},
                       {"specifiers", parsed.specifiers},
                       {"url", Json::or_null(parsed.url)},
                       {"marker", parsed.marker}});
}

Json wheel(const Question& question) {
  const auto name = WheelName::try_parse(question.at(1).str());
  return name ? Json::object({{"name", name->name},
                              {"version", name->version},
                              {"build", name->build},
                              {"tag", name->tag}})
              : Json();
}

Json distance(const Question& question) {
  return python_distance(question.at(1).as<Tag>(),
                         {question.at(2).as<NumericVersion>(), question.at(3).str()});
}

Json runs(const Question& question) {
  const Build build{.name = "sample", .version = {.release = {1}}, .tag = question.at(1).as<Tag>()};
  return judge(build, Host::from_json(question.at(2)), Device::cpu).verdict() != Verdict::fails;
}

Json answer(const Question& question) {
  static const std::map<std::string, Json (*)(const Question&)> answers = {
      {"version", [](const Question& asked) { return Json(asked.at(1).as<Version>()); }},
      {"order", order},
      {"matches", matches},
      {"marker", marker},
      {"requirement", requirement},
      {"wheel", wheel},
      {"distance", distance},
      {"runs", runs}};
  try {
    return answers.at(question.at(0).str())(question);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace
}  // namespace tfget

int main() try {
  for (const auto& line : tfget::lines(tfget::read_file("-", tfget::limits::index_page))) {
    const auto question = tfget::Json::parse(line, "a question");
    fmt::print("{}\n", tfget::answer(question.view().items()).dump());
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
