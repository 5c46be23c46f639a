#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/host/detect.hpp"
#include "client/prefix/symbol_check.hpp"
#include "client/session/destinations.hpp"
#include "registry/choose/report.hpp"
#include "registry/inspect/artifact.hpp"
#include "schema/advice/paste.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/model/hand_written.hpp"

namespace tfget {
namespace {

/// Rows of a two-column table, of which only the first has the label.
void add_rows(std::vector<Strings>& rows, const std::string& label, const Strings& values) {
  for (const auto& value : values) {
    if (!value.empty()) {
      rows.push_back({&value == &values.front() ? label : "", value});
    }
  }
}

std::string text_of(const std::optional<Dotted>& version) {
  return version ? version->str() : "";
}

Strings host_lines(const Host& host) {
  const auto or_none = [&](Strings values, const char* field) {
    return values.empty() ? Strings{host.unknown.contains(field) ? "unknown" : "none"}
                          : std::move(values);
  };
  Strings gpus;
  gpus.reserve(host.gpus.size());
  for (const Gpu& gpu : host.gpus) {
    gpus.push_back(fmt::format("{}, compute {}{}", gpu.name, gpu.cc ? gpu.cc->str() : "unknown",
                               gpu.memory ? ", " + human_size(*gpu.memory) : ""));
  }
  std::vector<Strings> libraries;
  libraries.reserve(host.libraries.size());
  for (const auto& [name, version] : host.libraries) {
    libraries.push_back(
        {name, version, host.library_paths.contains(name) ? host.library_paths.at(name) : ""});
  }
  std::vector<Strings> off_path;
  off_path.reserve(host.off_path.size());
  for (const auto& [name, version, path] : host.off_path) {
    off_path.push_back({name, version, path});
  }
  std::vector<Strings> pythons;
  pythons.reserve(host.interpreters.size());
  for (const Interpreter& python : host.interpreters) {
    pythons.push_back({python.version.str(), python.abi, python.origin, python.path});
  }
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

struct ShowHostOptions {
  Strings pastes;
};

Report show_host(const Config& config, const ShowHostOptions& options) {
  Host host;
  if (options.pastes.empty()) {
    const auto& pythons = config.pythons();
    host =
        pythons.empty() ? config.local_host() : with_python(config.local_host(), pythons.front());
    for (const Python& python : pythons) {
      host.interpreters.push_back(python.interpreter);
    }
  } else {
    Strings texts;
    for (const auto& path : options.pastes) {
      texts.push_back(read_file(path, limits::text_file));
    }
    host = host_from_pastes(texts);
  }
  return {host.to_json(), host_lines(host)};
}

Strings build_lines(const Build& build) {
  std::vector<Strings> libraries;
  libraries.reserve(build.libraries.size());
  for (const LibraryNeed& need : build.libraries) {
    libraries.push_back(
        {need.name, use_text(need.use),
         need.provider +
             (need.extra.empty() ? "" : fmt::format(", with the extra [{}]", need.extra))});
  }
  std::vector<Strings> evidence;
  evidence.reserve(build.evidence.size());
  for (const Evidence& item : build.evidence) {
    evidence.push_back(
        {item.fact, fmt::format("{} ({})", item.detail, trim(item.file + " " + item.where))});
  }
  Strings leaks;
  std::ranges::transform(build.leaks, std::back_inserter(leaks), leak_text);

  std::vector<Strings> rows;
  add_rows(rows, "build", {build.title()});
  add_rows(rows, "tag", {build.tag.str()});
  add_rows(rows, "instructions",
           {build.unknown.contains("isa") ? "unknown" : isa_labels(build.isa)});
  add_rows(rows, "can also use",
           wrapped(words(build.isa_usable.empty() ? "" : isa_labels(build.isa_usable), ", ")));
  add_rows(rows, "glibc", {text_of(build.glibc)});
  add_rows(rows, "GLIBCXX", {text_of(build.glibcxx)});
  add_rows(rows, "CUDA", {text_of(build.cuda)});
  add_rows(rows, "cuDNN", {text_of(build.cudnn)});
  add_rows(rows, "GPU code", {targets_text(build.sass)});
  add_rows(rows, "PTX",
           {targets_text(build.ptx) +
            (build.ptx_version ? fmt::format(" (version {})", build.ptx_version->str()) : "")});
  add_rows(rows, "libraries", table(libraries));
  if (build.exports) {
    add_rows(rows, "exports",
             {fmt::format("{}: {}", count_of(build.exports->count, "name"),
                          join(build.exports->names, ", ")),
              build.exports->missing.empty() ? "" : "lacks " + join(build.exports->missing, ", ")});
  }
  add_rows(rows, "unknown", {join(build.unknown, ", ")});
  add_rows(rows, "leaks", leaks);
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
};

/// Nothing if it is a Build document, which may come through a pipe and in any encoding.
std::optional<Artifact> artifact_in(const Path& path) {
  if (is_file(path) && path.extension() != ".json") {
    const File file = File::open(path);
    if (!trim(decode_text(file.read(0, std::min<std::uint64_t>(file.size(), 64))))
             .starts_with('{')) {
      return Artifact::open(path);
    }
  }
  return std::nullopt;
}

Build read_build(const Path& path) {
  const Json json = read_json(path);
  return read_written_build(json.view());
}

Report check(const Config& config, const CheckOptions& options) {
  const Device device = options.device.empty() ? Device::automatic : parse_device(options.device);
  const Target target(config, options.target, Target::Access::look);
  const auto destinations =
      destinations_for(target, options.target.is_named(), options.hosts, Purpose::judge);
  const std::optional<Artifact> artifact = artifact_in(options.file);
  const Build build = artifact ? artifact->inspect() : read_build(options.file);
  Judgement judgement = judge_on_best(build, destinations, device);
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
  top.command("host", "Describe this machine, or one from pasted output", show_host,
              [](Subcommand& command, ShowHostOptions& options) {
                command.values(
                    "--from", options.pastes, "PASTE...",
                    "Files of lscpu, nvidia-smi, collect_env or a log; - is standard input");
              });
  top.command("inspect", "Show what a wheel, library or archive needs", inspect,
              [](Subcommand& command, InspectOptions& options) {
                command.value("FILE", options.file, "", "The file to read; nothing in it is run",
                              required);
                command.value("--name", options.hints.name, "NAME",
                              "A library's project, where its file name does not say");
                command.value("--version", options.hints.version, "VERSION", "A library's version");
              });
  top.command("check", "Say whether a build will run, and if not why", check,
              [](Subcommand& command, CheckOptions& options) {
                command.value("FILE", options.file, "",
                              "An artifact, or the JSON that `inspect` printed", required);
                declare(command, options.hosts);
                declare(command, options.target);
                command.value("--device", options.device, "auto|gpu|cpu",
                              "The device that it is wanted for");
                declare_symbols(command, options.symbols);
              });
}

}  // namespace tfget
