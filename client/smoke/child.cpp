#include "client/smoke/child.hpp"

#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/diagnose/errors.hpp"

namespace tfget::inline smoke {
namespace {

constexpr int usual_seconds = 300;
constexpr int jit_seconds = 3600;
constexpr int seconds_between_notes = 15;
constexpr std::size_t log_lines = 12;

/// The last event that the child printed: {"stage", and at its end "ran" or "error"}.
Json last_event(std::string_view output) {
  const auto at = output.rfind(smoke_event_mark);
  try {
    return at == std::string_view::npos
               ? Json()
               : Json::parse(cut(output.substr(at + smoke_event_mark.size()), "\n").first,
                             "the smoke test's report");
  } catch (const Error&) {
    return {};
  }
}

/// The host's GPUs are numbered within any CUDA_VISIBLE_DEVICES that is already set.
std::optional<std::string> visible_devices(const GpuUse& use) {
  const auto outer = environment_variable("CUDA_VISIBLE_DEVICES");
  if (!use.on_gpu) {
    return "-1";
  }
  const Strings names = words(outer.value_or(""), ", ");
  Strings chosen;
  for (const std::size_t index : use.gpus) {
    chosen.push_back(index < names.size() ? names[index] : std::to_string(index));
  }
  return chosen.empty() ? outer : join(chosen, ",");
}

}  // namespace

GpuUse choose_gpus(const std::vector<Build>& builds, const Provides& provides,
                   const std::set<Cause>& ignored, const Host& host, bool for_elsewhere) {
  GpuUse use{.on_gpu = true};
  for (std::size_t index = 0; index < host.gpus.size(); ++index) {
    use.gpus.push_back(index);
  }
  for (const Build& build : builds) {
    const Judgement judgement =
        judge_all(with_supplied(build, provides, {}), {host}, Device::gpu, ignored);
    std::erase_if(use.gpus,
                  [&](std::size_t index) { return !includes(judgement.usable_gpus, index); });
    use.compiles_ptx =
        use.compiles_ptx || includes(judgement.findings, Cause::jit, &Finding::cause);
    if (for_elsewhere && judgement.verdict() == Verdict::fails) {
      use.on_gpu = false;
    }
  }
  if (for_elsewhere && use.gpus.empty()) {
    use.on_gpu = false;
  }
  use.compiles_ptx = use.compiles_ptx && use.on_gpu;
  return use;
}

std::string why_not_here(const Receipt& receipt, const Provides& provides, const Host& host) {
  const Judgement here =
      judge_all(with_supplied(receipt.build, provides, {}), {host}, Device::cpu, receipt.ignored);
  return here.verdict() == Verdict::fails
             ? "it was chosen for another machine, and cannot load on this one: " +
                   here.findings.front().message
             : "";
}

Command supervised(Command command, const GpuUse& use, Reporter& reporter) {
  command.environment.insert({{"CUDA_VISIBLE_DEVICES", visible_devices(use)},
                              {"TFGET_SMOKE_DEVICE", use.on_gpu ? "gpu" : "cpu"}});
  // The driver's default cache is too small for a framework, which would then compile on every
  // start.
  if (use.compiles_ptx && !environment_variable("CUDA_CACHE_MAXSIZE")) {
    command.environment["CUDA_CACHE_MAXSIZE"] = std::to_string(4 * limits::gib - 1);
  }
  command.time_limit_seconds =
      environment_seconds("TFGET_SMOKE_TIMEOUT", use.compiles_ptx ? jit_seconds : usual_seconds);
  command.on_tick = [use, &reporter, limit = command.time_limit_seconds](int seconds,
                                                                         std::string_view output) {
    const Json event = last_event(output);
    if (seconds % seconds_between_notes == 0) {
      reporter.note(fmt::format(
          "still {} ({} s of at most {}){}", event.view()["stage"].str_or("running"), seconds,
          limit, use.compiles_ptx ? "; the driver is compiling PTX for this GPU, once" : ""));
    }
  };
  return command;
}

void record_failure(const ProcessResult& run, const std::string& stage, const std::string& error,
                    std::string cause, SmokeResult& result) {
  if (run.timed_out) {
    cause = "hang";
    result.hint = "TFGET_SMOKE_TIMEOUT sets the time limit, in seconds";
  } else if (!run.signal.empty()) {
    cause = "crash";
  }
  result.status = SmokeResult::Status::failed;
  result.import_raised = cause == "import" || cause == "load";
  result.cannot_load =
      result.import_raised || (!run.timed_out && starts_with_any(stage, {"importing", "loading"}));
  result.summary = error.empty() ? fmt::format("it {} while {}", run.ending(), stage)
                                 : fmt::format("while {}, {}", stage, error);
  result.log = trim(run.errors).empty() ? Strings() : run.last_lines(log_lines);
  result.cause = cause;
  for (const Diagnosis& found : diagnose_log(fmt::format("{}\n{}\n", run.errors, result.summary))) {
    // What imported well may still have warned of a module that it lacks.
    const bool beside_the_point = cause == "hang" || cause == "wrong-answer" ||
                                  (cause == "cpu-fallback" && found.cause == "dependency");
    if (found.harmless || found.cause == "unclear" || beside_the_point) {
      continue;
    }
    result.cause = cause == "cpu-fallback" && found.cause != "gpu-memory" ? cause : found.cause;
    result.summary += "; " + found.message;
    result.hint = found.hint;
    break;
  }
  if (result.cause == "gpu-memory") {
    result.status = SmokeResult::Status::host_fault;
  }
}

bool record_if_done(std::string_view output, SmokeResult& result) {
  const Json last = last_event(output);
  const bool is_done = last.view()["done"].boolean();
  if (is_done) {
    record_outcome({.output = std::string(output)}, result);
  }
  return is_done;
}

void record_outcome(const ProcessResult& run, SmokeResult& result) {
  const Json last = last_event(run.output);
  const JsonView event = last.view();
  extend(result.notes, event["notes"].strings());
  // Only the steps that a test could do without are reported with what has passed.
  const bool ended_in_an_extra =
      !event["notes"].is_null() && !event["done"].boolean() && event["error"].is_null();
  if (event["ran"].is_null() || !(run.succeeded() || ended_in_an_extra)) {
    return record_failure(run, event["stage"].str_or("starting"), event["error"].str_or(),
                          event["cause"].str_or("error"), result);
  }
  if (ended_in_an_extra) {
    result.notes.push_back(fmt::format("it {} while {}", run.ending(), event["stage"].str_or()));
  }
  result.status = SmokeResult::Status::passed;
  result.devices = event["devices"].strings();
  result.summary =
      event["ran"].str() + (result.devices.empty() ? "" : " on " + join(result.devices, ", "));
}

}  // namespace tfget::inline smoke
