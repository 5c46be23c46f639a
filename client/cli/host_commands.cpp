#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/examination_report.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/env/scripts.hpp"
#include "client/prefix/symbol_check.hpp"
#include "client/session/destinations.hpp"
#include "registry/choose/report.hpp"
#include "registry/inspect/artifact.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/diagnose/paste.hpp"
#include "schema/model/hand_written.hpp"

namespace tfget::inline cli {
namespace {

/// Rows of a two-column table, of which only the first has the label.
void add_rows(std::vector<Strings>& rows, const std::string& label, const Strings& values) {
  for (const auto& value : values) {
    if (!value.empty()) {
      rows.push_back({&value == &values.front() ? label : "", value});
    }
  }
}

std::string text_of(const std::optional<NumericVersion>& version) {
  return version ? version->str() : "";
}

Strings host_lines(const Host& host) {
  const auto or_none = [&](Strings values, const char* field) {
    return values.empty() ? Strings{host.unknown.contains(field) ? "unknown" : "none"}
                          : std::move(values);
  };
  const Strings gpus = mapped(host.gpus, [](const Gpu& gpu) {
    return fmt::format("{}, compute {}{}", gpu.name, gpu.cc ? gpu.cc->str() : "unknown",
                       gpu.memory ? ", " + human_size(*gpu.memory) : "");
  });
  const auto libraries = mapped(host.libraries, [&](const auto& library) {
    const auto& [name, version] = library;
    return Strings{name, version, lookup(host.library_paths, name).value_or("")};
  });
  const auto off_path = mapped(host.off_path, [](const auto& library) {
    const auto& [name, version, path] = library;
    return Strings{name, version, path};
  });
  auto pythons = mapped(host.interpreters, [](const Interpreter& python) {
    return Strings{python.version.str(), python.abi, python.origin, python.path};
  });
  if (pythons.empty() && host.python) {
    pythons.push_back({host.python->str()});
  }

  std::vector<Strings> rows;
  add_rows(rows, "system", {std::string(trim(host.os + " " + host.arch))});
  add_rows(rows, "within", {join(host.within, ", ")});
  add_rows(rows, "cpu", {host.cpu});
  add_rows(
      rows, "instructions",
      or_none(host.isa.empty() ? Strings() : wrapped(words(isa_labels(host.isa), ", ")), "isa"));
  add_rows(rows, "libc", {host.libc ? host.libc->str() : ""});
  add_rows(rows, "GLIBCXX", {text_of(host.glibcxx)});
  add_rows(rows, "driver",
           {host.driver || host.driver_cuda
                ? (host.driver ? host.driver->str() : "version unknown") +
                      (host.driver_cuda ? ", for CUDA up to " + host.driver_cuda->str() : "")
                : ""});
  add_rows(rows, "gpus", or_none(gpus, "gpus"));
  add_rows(rows, "gpu problem",
           {host.gpu_problem ? host.gpu_problem->kind + ": " + host.gpu_problem->detail : ""});
  add_rows(rows, "libraries", or_none(table(libraries), "libraries"));
  add_rows(rows, "off the loader's path", table(off_path));
  add_rows(rows, "pythons", or_none(table(pythons), "python"));
  add_rows(rows, "unknown", {join(host.unknown, ", ")});
  return table(rows);
}

Report show_host(const Config& config, const Strings& pastes) {
  const auto read_paste = [](const Path& path) { return read_file(path, limits::text_file); };
  const Host host =
      pastes.empty() ? this_machine(config) : host_from_pastes(mapped(pastes, read_paste));
  return {host.to_json(), host_lines(host)};
}

Strings build_lines(const Build& build) {
  const auto libraries = mapped(build.libraries, [](const LibraryNeed& need) {
    const std::string extra =
        need.extra.empty() ? "" : fmt::format(", with the extra [{}]", need.extra);
    return Strings{need.name, use_text(need.use), need.provider + extra};
  });
  const auto evidence = mapped(build.evidence, [](const Evidence& item) {
    return Strings{item.fact,
                   fmt::format("{} ({})", item.detail, trim(item.file + " " + item.where))};
  });

  std::vector<Strings> rows;
  add_rows(rows, "build", {build.title()});
  add_rows(rows, "tag", {build.tag.str()});
  add_rows(rows, "instructions",
           {build.unknown.contains("isa") ? "unknown" : isa_labels(build.isa)});
  add_rows(rows, "can also use",
           wrapped(words(build.isa_usable.empty() ? "" : isa_labels(build.isa_usable), ", ")));
  add_rows(rows, "glibc", {text_of(build.glibc)});
  add_rows(rows, "GLIBCXX", {text_of(build.glibcxx)});
  add_rows(rows, "Visual C++", {text_of(build.msvc)});
  add_rows(rows, "stack", {build.executable_stack ? "executable" : ""});
  add_rows(rows, "CUDA", {text_of(build.cuda)});
  add_rows(rows, "cuDNN", {text_of(build.cudnn)});
  add_rows(rows, "GPU code", {targets_text(build.sass)});
  add_rows(rows, "PTX",
           {targets_text(build.ptx) +
            (build.ptx_version ? fmt::format(" (version {})", build.ptx_version->str()) : "")});
  add_rows(rows, "backends", table(mapped(build.backends, [](const Backend& backend) {
             return Strings{"CUDA " + backend.cuda.str(), targets_text(backend.sass)};
           })));
  add_rows(rows, "libraries", table(libraries));
  add_rows(rows, "NumPy", {build.numpy});
  add_rows(rows, "imports",
           {build.imports.symbols.empty()
                ? ""
                : fmt::format("{} from {}", count_of(build.imports.symbols.size(), "name"),
                              join(build.imports.libraries, ", "))});
  if (build.exports) {
    add_rows(rows, "exports",
             {fmt::format("{}: {}", count_of(build.exports->count, "name"),
                          join(build.exports->names, ", ")),
              build.exports->missing.empty() ? "" : "lacks " + join(build.exports->missing, ", ")});
  }
  add_rows(rows, "unknown", {join(build.unknown, ", ")});
  add_rows(rows, "leaks", mapped(build.leaks, leak_text));
  add_rows(rows, "evidence", table(evidence));
  return table(rows);
}

struct InspectOptions {
  std::string file;
  ArtifactHints hints;
};

Report inspect(const Config& /*config*/, const InspectOptions& options) {
  const Build build = Artifact::open(options.file, options.hints).inspect();
  return {build.to_json(), build_lines(build)};
}

struct CheckOptions {
  std::string file;
  TargetOptions target;
  HostOptions hosts;
  std::string device;
  Strings symbols;
  Strings extras;
  Strings groups;
};

/// Nothing if it is a Build document, which may come through a pipe and in any encoding.
std::optional<Artifact> artifact_in(const Path& path) {
  if (is_file(path) && path.extension() != ".json") {
    const File file = File::open(path);
    if (!trim(decode_text(file.read_start(64))).starts_with('{')) {
      return Artifact::open(path);
    }
  }
  return std::nullopt;
}

Build read_build(const Path& path) {
  const Json json = read_json(path);
  return read_written_build(json.view());
}

Report check_packages(const Config& config, const CheckOptions& options) {
  if (!options.symbols.empty()) {
    fail(ErrorKind::usage, "--require-symbol is for C libraries");
  }
  const TargetOptions& target = options.target;
  return lock_report(check_lock(config,
                                {.requirement_files = {options.file},
                                 .device = options.device,
                                 .extras = options.extras,
                                 .groups = options.groups},
                                options.hosts,
                                target.python.empty() && !target.env.empty()
                                    ? interpreter_in(target.env).string()
                                    : target.python));
}

Report check(const Config& config, const CheckOptions& options) {
  if (is_list_of_packages(options.file)) {
    return check_packages(config, options);
  }
  const Device device = device_option(options.device);
  const Target target(config, options.target, Target::Access::look);
  const auto envs = envs_for(target, options.target.is_named(), options.hosts, Purpose::judge);
  const std::optional<Artifact> artifact = artifact_in(options.file);
  const Build build = artifact ? artifact->inspect() : read_build(options.file);
  Judgement judgement = judge_on_best(build, envs, device);
  if (device == Device::automatic && !envs.front().hosts.front().gpus.empty()) {
    note_idle_gpu(build, judgement);
  }
  check_symbols(options.symbols, build, artifact ? &*artifact : nullptr, judgement);
  Report report{
      judgement.to_json(),
      {fmt::format("{} {}: {}", build.title(), build.tag.str(), to_string(judgement.verdict()))},
      judgement.verdict() == Verdict::fails ? static_cast<int>(ErrorKind::no_fit) : 0};
  append(report.lines, finding_lines(judgement), "  ");
  return report;
}

}  // namespace

void add_host_commands(Subcommand& top) {
  const auto pastes = std::make_shared<Strings>();
  top.command(
         "host",
         "Show this machine's CPU, GPUs, libraries and Pythons, or another's from saved output",
         show_host, pastes)
      .values("--from", *pastes, "PASTE...",
              "Describe the machine from files with the output of lscpu, nvidia-smi or PyTorch's "
              "collect_env, or an error log; - is standard input");
  const auto subject = std::make_shared<InspectOptions>();
  top.command(
         "inspect",
         "Show what a wheel or C library needs of a machine, such as CPU instructions and CUDA",
         inspect, subject)
      .value("FILE", subject->file, "",
             "The wheel, library or archive to read; nothing in it is run", required)
      .value("--name", subject->hints.name, "NAME",
             "The project name of a C library; by default it is taken from the file")
      .value("--version", subject->hints.version, "VERSION",
             "The version of a C library; by default it is taken from the file");
  const auto options = std::make_shared<CheckOptions>();
  top.command("check",
              "Check whether a build, or everything in a lock file, will run on this machine, and "
              "if not why",
              check, options)
      .value("FILE", options->file, "",
             "A wheel or library, the output of `tfget inspect --json`, a pylock.toml, a uv.lock "
             "or a file of pinned requirements",
             required)
      .with(options->hosts)
      .with(options->target)
      .value("--device", options->device, "auto|gpu|cpu",
             "The device that it should run on; by default auto")
      .values("--extra", options->extras, "NAME", "Include this extra of the lock file; may repeat")
      .values("--group", options->groups, "NAME",
              "Include this dependency group of the lock file; may repeat")
      .with(declare_symbols, options->symbols);
}

}  // namespace tfget::inline cli
