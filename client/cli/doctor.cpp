
#include "client/cli/commands.hpp"
#include "client/cli/doctor_environment.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/session/target.hpp"
#include "schema/base/console.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/diagnose/errors.hpp"

namespace tfget::inline cli {
namespace {

struct DoctorOptions {
  Strings logs;
  ExamineOptions environment;
};

/// A log that cannot be read does not stop the others, since a program may be writing to one.
std::vector<Diagnosis> diagnose(const Strings& logs) {
  LogDiagnoser reader;
  std::exception_ptr failure;
  for (const auto& path : logs) {
    try {
      read_to_end(path, [&](std::string_view piece) {
        throw_if_interrupted();
        reader.feed(piece);
      });
    } catch (const Error&) {
      throw_if_interrupted();
      failure = failure ? failure : std::current_exception();
    }
    reader.finish();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  return reader.diagnoses();
}

void read_logs(const Strings& logs, Report& report) {
  const auto diagnoses = diagnose(logs);
  report.json.set("diagnoses", Json::array(diagnoses, std::mem_fn(&Diagnosis::to_json)));
  for (const Diagnosis& found : diagnoses) {
    report.lines.push_back(
        fmt::format("{}: {}", found.harmless ? "harmless" : found.cause, found.message));
    append(report.lines, {"| " + found.line}, "  ");
    if (!found.hint.empty()) {
      report.lines.push_back("  " + found.hint);
    }
  }
  if (diagnoses.empty()) {
    report.lines.emplace_back(
        "nothing in the log is a known error; `tfget doctor --env DIR` examines the environment "
        "itself");
  }
}

Report doctor(const Config& config, const DoctorOptions& options) {
  Report report{Json::object()};
  if (!options.logs.empty()) {
    read_logs(options.logs, report);
  }
  if (options.logs.empty() || options.environment.target.is_named() || options.environment.fix) {
    examine_environment(config, options.environment, report);
  }
  return report;
}

}  // namespace

void finish_piped_log(const Strings& arguments) {
  const auto has = [&](const char* word) { return includes(arguments, word); };
  if (!has("doctor") || !(has("-") || has("/dev/stdin")) || !input_is_pipe()) {
    return;
  }
  try {
    throw_if_interrupted();
    read_to_end("-", [](std::string_view) { throw_if_interrupted(); });
  } catch (const Error&) {
    return;  // The report has been given.
  }
}

void add_doctor_command(Subcommand& top) {
  const auto options = std::make_shared<DoctorOptions>();
  top.command(
         "doctor",
         "Find out why an import fails or the GPU is not used, from an environment or an error log",
         doctor, options)
      .values("LOG", options->logs, "",
              "A file of error output, or - for standard input; by default the environment is "
              "examined instead")
      .with(options->environment.target)
      .with(options->environment.hosts)
      .flag("--fix", options->environment.fix,
            "Make the smallest change of packages that lets them all load, and test it")
      .flag("--no-smoke", options->environment.no_smoke,
            "Only read the environment's files, without running any of its packages");
}

}  // namespace tfget::inline cli
