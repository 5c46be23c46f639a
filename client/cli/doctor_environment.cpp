#include "client/cli/doctor_environment.hpp"

#include <algorithm>

#include "client/cli/examination_report.hpp"
#include "client/cli/install_report.hpp"
#include "client/cli/render.hpp"
#include "client/env/name_lists.hpp"
#include "client/flow/planning.hpp"
#include "client/host/detect.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

class EnvironmentDoctor {
 public:
  EnvironmentDoctor(const Config& config, const ExamineOptions& options)
      : m_options(&options),
        m_target(config, options.target,
                 options.fix ? Target::Access::change : Target::Access::check) {}

  void run(Report& report) {
    Examination examination =
        examined(*m_target.environment(), [](const std::string&) { return true; });
    append(report.lines, examination_lines(examination));
    report.lines.push_back(fmt::format("examined {} in {}",
                                       count_of(examination.packages.size(), "package"),
                                       m_target.root().string()));
    report.json.set("environment", m_target.root().string())
        .set("mend", Json())
        .set("fixed", false);
    if (!examination.broken().empty()) {
      mend(examination, report);
    }
    report.json.set("packages", packages_json(examination));
    const bool smoke_failed = std::ranges::any_of(examination.packages, [](const Examined& each) {
      return each.smoke && each.smoke->failed();
    });
    report.exit_code = !examination.broken().empty()
                           ? static_cast<int>(ErrorKind::no_fit)
                           : (smoke_failed ? static_cast<int>(ErrorKind::smoke) : 0);
  }

 private:
  const Config& config() const { return m_target.config(); }

  Examination examined(const Environment& environment,
                       const std::function<bool(const std::string&)>& is_tested) const {
    const HostOptions& described = m_options->hosts;
    const auto hosts = mapped(described.hosts(config()), [&](const Host& host) {
      return described.is_local() ? local_host_for(host, environment.python(), config().probe_cache)
                                  : with_python(host, environment.python());
    });
    Examination examination =
        examine(environment, hosts, described.is_local(), config().probe_cache);
    if (!m_options->no_smoke && !described.describes()) {
      smoke_test_all(examination, environment, hosts.front(), is_tested, config().reporter());
    }
    return examination;
  }

  /// The options with which `tfget install` would work on the same environment, for the same hosts.
  Strings target_arguments() const {
    const std::string& env = m_options->target.env;
    const std::string& python = m_options->target.python;
    Strings arguments = env.empty() && !python.empty()
                            ? Strings{"--python", python}
                            : Strings{"--env", env.empty() ? m_target.root().string() : env};
    const HostOptions& hosts = m_options->hosts;
    for (const std::string& file : hosts.files) {
      extend(arguments, Strings{"--host", file});
    }
    extend(arguments, hosts.gpus.empty() ? Strings() : Strings{"--gpu", hosts.gpus});
    extend(arguments, hosts.driver.empty() ? Strings() : Strings{"--driver", hosts.driver});
    return arguments;
  }

  /// Whatever keeps a change from being looked for must not hide what was found.
  void mend(Examination& examination, Report& report) {
    try {
      look_for_mend(examination, report);
    } catch (const Error& error) {
      if (m_options->fix || error.kind() == ErrorKind::interrupted) {
        throw;
      }
      report.lines.push_back(fmt::format("tfget could not search for a fix: {}", error.what()));
    }
  }

  void look_for_mend(Examination& examination, Report& report) {
    m_target.look_for_files();
    const PossibleEnvs possible = possible_envs_for(
        m_target, true, m_options->hosts, m_options->fix ? Purpose::install : Purpose::plan);
    const auto wanted = UserRequirements::read({.specs = examination.broken()}, config());
    Session session(config(), wanted.file);
    Planning planning(session, wanted, possible);
    Planner planner(planning.session().sources(), planning.session().downloader());
    const MendSearch search =
        find_mend(examination, possible.on_system.front(), planning.request, planner);
    report.json.set("mend", mend_json(search, target_arguments()));
    if (!m_options->fix || !search.mend) {
      append(report.lines, mend_lines(search, target_arguments()));
      return;
    }
    planning.request = search.mend->request;
    Examination after;
    const InstallResult result =
        planning.install(m_target, {.smoke = !m_options->no_smoke,
                                    .hosts_described = m_options->hosts.describes(),
                                    .history = config().history(),
                                    .prove = [&](const Plan& plan) {
                                      after = proved(examination, search.mend->mended, plan);
                                    }});
    for (const std::string& warning : result.plan.warnings) {
      config().reporter().warn(warning);
    }
    append(report.lines, install_report(result, m_target, false).lines);
    report.lines.push_back(
        fmt::format("fixed {}; the libraries of every package were checked again{}",
                    some_of(search.mend->mended),
                    m_options->no_smoke || m_options->hosts.describes()
                        ? ""
                        : ", and the packages that had failed were tested"));
    if (!after.broken().empty()) {
      report.lines.push_back(
          fmt::format("{} still cannot load; run this again to look for a further change",
                      some_of(after.broken())));
    }
    report.json.set("fixed", true)
        .set("mend", mend_json({Mend{{}, result.plan, search.mend->mended}}, target_arguments()));
    examination = std::move(after);
  }

  /// An Error unless those that it was for now load, and all that loaded before still do.
  Examination proved(const Examination& before, const Strings& mended, const Plan& plan) const {
    const auto had_failed = [&](const std::string& name) {
      const Examined* earlier =
          find_by(before.packages, name, [](const Examined& each) { return each.build.name; });
      return earlier != nullptr &&
             (earlier->cannot_load() || (earlier->smoke && earlier->smoke->failed()));
    };
    const Environment environment(m_target.environment()->python());
    Examination after = examined(environment, had_failed);
    Examination failing{filtered(after.packages, [&](const Examined& each) {
      return each.cannot_load() &&
             (includes(mended, each.build.name) || !had_failed(each.build.name));
    })};
    if (!failing.packages.empty()) {
      throw Error(ErrorKind::no_fit,
                  fmt::format("with {}, {} would not load", some_of(Mend{{}, plan}.pins(false)),
                              some_of(failing.broken())),
                  "the environment is as it was", examination_lines(failing));
    }
    return after;
  }

  const ExamineOptions* m_options;
  Target m_target;
};

}  // namespace

void examine_environment(const Config& config, const ExamineOptions& options, Report& report) {
  Config remembering = config;
  remembering.probe_cache = ProbeCache(config.cache().root() / "memos");
  EnvironmentDoctor(remembering, options).run(report);
}

}  // namespace tfget::inline cli
