#include "client/smoke/smoke_run.hpp"

#include <algorithm>

#include "embedded/smoke_bitsandbytes_py.hpp"
#include "embedded/smoke_ctranslate2_py.hpp"
#include "embedded/smoke_cupy_py.hpp"
#include "embedded/smoke_flash_attn_py.hpp"
#include "embedded/smoke_jax_py.hpp"
#include "embedded/smoke_kernels_py.hpp"
#include "embedded/smoke_onnxruntime_py.hpp"
#include "embedded/smoke_tensorflow_py.hpp"
#include "embedded/smoke_torch_py.hpp"
#include "embedded/smoke_torchaudio_py.hpp"
#include "embedded/smoke_torchvision_py.hpp"
#include "embedded/smoke_xformers_py.hpp"
#include "embedded/tfget_bytecode_py.hpp"
#include "embedded/tfget_loads_py.hpp"
#include "embedded/tfget_smoke_py.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline smoke {
namespace {

constexpr std::string_view member_mark = "\ntfget-member ";
constexpr std::size_t most_compilers = 4;

std::string_view test_script(const std::string& name) {
  static const std::map<std::string, std::string_view> scripts = {
      {"bitsandbytes", embedded::smoke_bitsandbytes_py},
      {"ctranslate2", embedded::smoke_ctranslate2_py},
      {"cupy", embedded::smoke_cupy_py},
      {"flash_attn", embedded::smoke_flash_attn_py},
      {"jax", embedded::smoke_jax_py},
      {"kernels", embedded::smoke_kernels_py},
      {"onnxruntime", embedded::smoke_onnxruntime_py},
      {"tensorflow", embedded::smoke_tensorflow_py},
      {"torch", embedded::smoke_torch_py},
      {"torchaudio", embedded::smoke_torchaudio_py},
      {"torchvision", embedded::smoke_torchvision_py},
      {"xformers", embedded::smoke_xformers_py}};
  return scripts.at(name);
}

Json imports_json(const SmokeTask& task) {
  return Json::object({{"test", task.test},
                       {"modules", task.modules},
                       {"own_code", task.is_own_code},
                       {"guessed", task.modules_are_guessed},
                       {"files", files_to_watch(task.native.parts)},
                       {"plugs_into", plugs_into(task.native.build)}});
}

void speak_of_own_code(SmokeResult& result, const SmokeBench& bench) {
  const bool lacks_module = result.failed() && contains(result.summary, "No module named");
  if (lacks_module && bench.lacks_dependencies) {
    result = {.name = result.name,
              .title = result.title,
              .summary = "its dependencies were left out; " + result.summary};
  } else if (lacks_module) {
    result.hint =
        "add the package that provides that module to the project's dependencies, or name it in "
        "the same command; --no-smoke installs the project as it is";
  } else if (!result.failed() && result.summary == "imported nothing") {
    result.status = SmokeResult::Status::not_run;
    result.summary = "it has no package to import";
  }
}

/// Runs a package's children in one temporary directory.
class SmokeRun {
 public:
  SmokeRun(const SmokeTask& task, const SmokeBench& bench, Reporter& reporter)
      : m_task(&task), m_bench(&bench), m_reporter(&reporter) {
    put("tfget_smoke.py", embedded::tfget_smoke_py);
    put("tfget_loads.py", embedded::tfget_loads_py);
    put("tfget_bytecode.py", embedded::tfget_bytecode_py);
  }

  void standard_test(SmokeResult& result, const std::vector<SmokeTask*>& members) const {
    const auto of_member = [](const SmokeTask* member) { return imports_json(*member); };
    const ProcessResult run = run_test(imports_json(*m_task), Json::array(members, of_member));
    auto [own, rest] = cut(run.output, member_mark);
    if (rest.empty()) {
      return record_outcome(run, result);
    }
    // Much output may have pushed out the events that came before it.
    if (!record_if_done(own, result)) {
      standard_test(result, {});
    }
    while (!rest.empty()) {
      const auto [output, next] = cut(rest, member_mark);
      if (const auto number = parse_uint(trim(cut(output, "\n").first));
          number && *number < members.size()) {
        SmokeTask& member = *members[*number];
        member.is_due = !record_if_done(output, member.result);
      }
      rest = next;
    }
  }

  void publishers_script(SmokeResult& result) const {
    put("publisher_smoke.py", m_task->script);
    if (const ProcessResult script = run({"publisher_smoke.py"}); !script.succeeded()) {
      return record_failure(script, "running its publisher's script", "", "error", result);
    }
    result.summary += fmt::format("; its publisher's script passed with the {} as the device",
                                  m_task->use.on_gpu ? "GPU" : "CPU");
  }

  void load_kernels(SmokeResult& result) const {
    const auto kernels = kernels_to_load(m_task->native.parts, m_task->use.compiles_ptx);
    if (kernels.empty()) {
      return;
    }
    SmokeResult loaded = result;
    record_outcome(
        run_test(imports_json({.test = "kernels"}).set("kernels", kernels), Json::array()), loaded);
    if (!loaded.failed()) {
      loaded.kernels_load = !loaded.devices.empty();
      loaded.summary = result.summary + (loaded.kernels_load ? "; " + loaded.summary : "");
      loaded.devices = result.devices;
    }
    result = std::move(loaded);
  }

 private:
  void put(const std::string& name, std::string_view text) const {
    write_file(m_folder.path() / name, text, FileMode::plain, Durability::casual);
  }

  ProcessResult run(const Strings& arguments) const {
    Command command = m_bench->environment.python().command(arguments);
    command.folder = m_folder.path();
    return run_process(supervised(std::move(command), m_task->use, *m_reporter));
  }

  ProcessResult run_test(Json task, Json members) const {
    if (const std::string test = task.view()["test"].str(); !test.empty()) {
      put(fmt::format("smoke_{}.py", test), test_script(test));
    }
    const BytecodeWork* bytecode = m_bench->bytecode;
    const Path& extra = m_bench->environment.python().target_directory;
    put("task.json", task.set("members", std::move(members))
                         .set("gpus", m_task->use.count())
                         .set("path", extra.empty() ? Strings() : Strings{extra.string()})
                         .set("bytecode", bytecode != nullptr ? bytecode->folder().string() : "")
                         .set("idle_cores", std::min(worker_count() - 1, most_compilers))
                         .dump());
    Strings arguments{"-c", "import tfget_smoke; tfget_smoke.main()"};
    if (!extra.empty()) {
      arguments.insert(arguments.begin(), "-S");
    }
    return run(arguments);
  }

  TempDir m_folder;
  const SmokeTask* m_task;
  const SmokeBench* m_bench;
  Reporter* m_reporter;
};

}  // namespace

bool SmokeTask::is_plain() const {
  return test.empty() && !is_own_code && !runs_alone() && plugs_into(native.build).empty() &&
         !(package->receipt && package->receipt->preload.needs_hook());
}

void run_task(SmokeTask& task, const std::vector<SmokeTask*>& members, const SmokeBench& bench,
              Reporter& reporter) {
  SmokeResult& result = task.result;
  const SmokeRun run(task, bench, reporter);
  run.standard_test(result, members);
  task.is_due = false;
  if (task.is_own_code) {
    speak_of_own_code(result, bench);
  }
  if (!result.failed() && !task.script.empty()) {
    run.publishers_script(result);
  }
  if (result.failed() || !task.use.on_gpu) {
    return;
  }
  const auto is_gpu = [](const std::string& device) { return device != "cpu"; };
  if (!task.script.empty() || std::ranges::any_of(result.devices, is_gpu)) {
    result.gpu_untested = false;
  } else {
    run.load_kernels(result);
  }
}

}  // namespace tfget::inline smoke
