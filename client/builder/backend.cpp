#include "client/builder/backend.hpp"

#include "embedded/call_backend_py.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline builder {
namespace {

constexpr int usual_build_seconds = 12 * 3600;
constexpr int seconds_between_reports = 20;

/// A key that is given twice has a list.
Json settings_json(const Strings& settings) {
  std::map<std::string, Strings> values;
  for (const std::string& setting : settings) {
    if (!contains(setting, "=")) {
      fail(ErrorKind::usage, "--config-settings takes KEY=VALUE, not {}", quoted_input(setting));
    }
    values[std::string(cut(setting, "=").first)].emplace_back(cut(setting, "=").second);
  }
  Json json = Json::object();
  for (const auto& [key, list] : values) {
    json.set(key, list.size() == 1 ? Json(list.front()) : Json(list));
  }
  return json;
}

/// ", step 3 of 12", from the last such line of Ninja's; empty if there is none.
std::string ninjas_step(std::string_view output) {
  for (const Strings all = lines(output); const std::string& line : std::views::reverse(all)) {
    const auto [done, total] = cut(cut(cut(line, "[").second, "]").first, "/");
    if (line.starts_with('[') && parse_uint(done) && parse_uint(total)) {
      return fmt::format(", step {} of {}", done, total);
    }
  }
  return {};
}

/// A compiler's own errors are often far above the traceback that ends the log.
Strings telling_lines(const ProcessResult& result) {
  constexpr std::size_t most_errors = 5;
  constexpr std::size_t widest = 300;
  const Strings last = result.last_lines(12);
  Strings shown;
  for (const std::string& line : lines(result.output)) {
    if (contains_any(line, {": error", "fatal error", "nvcc fatal"}) && !includes(last, line) &&
        shown.size() < most_errors) {
      add_once(shown, line);
    }
  }
  extend(shown, last);
  return mapped(shown, [](const std::string& line) { return "| " + line.substr(0, widest); });
}

}  // namespace

BuildBackend::BuildBackend(Path directory, std::string title, BuildEnvironment& environment,
                           const Strings& settings, Reporter& reporter)
    : m_directory(std::move(directory)),
      m_title(std::move(title)),
      m_project(Pyproject::in(m_directory)),
      m_environment(&environment),
      m_settings(settings_json(settings)),
      m_reporter(&reporter) {}

ProcessResult BuildBackend::run(const Path& task) const {
  const Python* target = m_environment->runner();
  const Python& python = target != nullptr ? *target : m_environment->python();
  Command command =
      python.command({"-u", "-c", std::string(embedded::call_backend_py), task.string()});
  command.folder = m_directory;
  command.time_limit_seconds = environment_seconds("TFGET_BUILD_TIMEOUT", usual_build_seconds);
  command.owns_secret = names_a_proxy;
  // A pip that the project starts must not go round the user's sources, or read their secrets.
  command.environment = {{"PIP_CONFIG_FILE", on_windows ? "nul" : "/dev/null"},
                         {"PIP_NO_INDEX", "1"},
                         {"PYTHONHOME", std::nullopt},
                         {"PYTHONPATH", std::nullopt},
                         {"PYTHONNOUSERSITE", "1"},
                         {"VIRTUAL_ENV", python.prefix.string()}};
  for (const auto& [name, value] : variables) {
    command.environment[name] = value;
  }
  Strings path =
      mapped(m_environment->program_folders(), [](const Path& each) { return each.native(); });
  if (target != nullptr) {
    command.environment["PYTHONPATH"] = m_environment->sites().front().native();
    std::ranges::reverse(path);
  }
  path.push_back(lookup(variables, "PATH").value_or(environment_value("PATH")));
  command.environment["PATH"] = join(path, on_windows ? ";" : ":");
  command.on_tick = [this](int seconds, std::string_view output) {
    if (seconds % seconds_between_reports == 0) {
      m_reporter->note(
          fmt::format("still building {} ({} s{})", m_title, seconds, ninjas_step(output)));
    }
  };
  return run_process(command);
}

std::optional<Json> BuildBackend::call(const std::string& hook, const Strings& arguments) {
  const Path task = m_environment->scratch() / "hook.json";
  const auto attempt = [&] {
    write_file(task,
               Json::object({{"backend", m_project.build_backend()},
                             {"backend_path", m_project.backend_path()},
                             {"added", m_environment->runner() != nullptr
                                           ? Strings{m_environment->sites().front().native()}
                                           : Strings()},
                             {"hook", hook},
                             {"arguments", arguments},
                             {"settings", m_settings}})
                   .dump(),
               FileMode::plain, Durability::casual);
    return run(task);
  };
  ProcessResult result = attempt();
  // Later releases of setuptools have less and less of it, and at last none.
  if (!result.succeeded() && contains(join(result.last_lines(3), " "), "'pkg_resources'") &&
      unless_error([&] { return m_environment->add({"setuptools<70"}), true; })) {
    result = attempt();
  }
  const Json answer = read_json(task);
  if (!result.succeeded() || answer.view()["exists"].is_null()) {
    throw Error(ErrorKind::failure, "its build backend " + result.ending(),
                "choose a version that has a wheel, or install what its build needs",
                telling_lines(result));
  }
  return answer.view()["exists"].boolean() ? std::optional(answer.view()["answer"].copy())
                                           : std::nullopt;
}

}  // namespace tfget::inline builder
