#include "client/builder/wheel_builder.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/choose/project_source.hpp"
#include "schema/base/os.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline builder {
namespace {

/// Extensions take these for granted, since their makers build them without isolation.
const Strings& usual_tools() {
  static const Strings tools = words("ninja numpy packaging wheel");
  return tools;
}

std::string source_name(const Candidate& source) {
  return is_source_directory(source) ? source.file.url.shown() : source.file.filename;
}

Variables variables_for(const Candidate& source, const BuildContext& context) {
  return source.builds_with && context.env != nullptr ? gpu_variables(context.env->hosts)
                                                      : Variables();
}

Path only_wheel_in(const Path& directory) {
  const std::vector<Path> made = filtered(list_folder(directory), [](const Path& file) {
    return WheelName::try_parse(file.filename().string()).has_value();
  });
  if (made.size() != 1) {
    fail(ErrorKind::failure, "its build backend made no wheel");
  }
  return made.front();
}

}  // namespace

std::string WheelBuilder::variant_of(const Candidate& source, const BuildContext& context) const {
  Strings parts = m_limits.config_settings;
  if (source.source && !source.source->subdirectory.empty()) {
    parts.push_back(source.source->subdirectory);
  }
  if (source.builds_with) {
    parts.push_back("with " + context.framework_id(source));
    parts.push_back(Json(variables_for(source, context)).dump());
  }
  return join(parts, "\n");
}

Request WheelBuilder::request_for(const Candidate& source, const BuildContext& context) const {
  Request request{
      .constraints = mapped(m_limits.build_constraints, &Requirement::parse),
      .policy = {.device = Device::cpu, .only_binary = m_limits.only_binary.on, .runtimes = true},
      .excluded = m_begun};
  if (m_limits.uploaded_prior_to) {
    request.policy.exclude_newer = *m_limits.uploaded_prior_to - 1;
  }
  const CandidatePtr framework = context.framework_for(source);
  for (const CandidatePtr& each : framework ? context.chosen : std::vector<CandidatePtr>()) {
    request.pins[family_key(each->build.name)] = {each->build.version,
                                                  {each->file.sha256.value_or(Digest())}};
  }
  if (framework && framework->origin != Origin::installed) {
    request.direct[framework->build.name] = framework;
  }
  return request;
}

void WheelBuilder::add_requirements(Strings requirements, const Candidate& source,
                                    const BuildContext& context,
                                    BuildEnvironment& environment) const {
  const CandidatePtr framework = context.framework_for(source);
  for (std::string& text : requirements) {
    Requirement need = Requirement::parse_published(text);
    if (m_limits.builds_in_target || (framework && need.name == framework->build.name)) {
      text = need.name + (need.marker ? " ; " + need.marker->str() : "");
    }
  }
  m_limits.builds_in_target ? environment.add_if_listed(requirements)
                            : environment.add(requirements);
}

void WheelBuilder::set_up_compiler(const BuildContext& context, BuildEnvironment& environment,
                                   BuildBackend& backend) const {
  Variables& variables = backend.variables;
  // Each nvcc may take gigabytes of memory.
  constexpr std::size_t most_jobs = 4;
  variables["MAX_JOBS"] = environment_variable("MAX_JOBS")
                              .value_or(std::to_string(std::min(worker_count(), most_jobs)));
  const Variables for_gpus =
      context.env != nullptr ? gpu_variables(context.env->hosts) : Variables();
  const auto cuda = cuda_of_framework(environment.sites());
  if (!cuda || lookup(for_gpus, "FORCE_CUDA").value_or("0") == "0") {
    m_reporter->note("its CUDA code is left out, since " +
                     std::string(cuda ? "there is no GPU to compile for; --gpu names one"
                                      : "that framework is for the CPU"));
    return;
  }
  const Nvcc nvcc = nvcc_for(*cuda, environment, *m_reporter);
  m_reporter->note(fmt::format("using nvcc {}, for GPUs of {}", nvcc.version.str(),
                               lookup(for_gpus, "TORCH_CUDA_ARCH_LIST").value_or("any kind")));
  const char* separator = on_windows ? ";" : ":";
  // The framework's headers include those of cuBLAS and cuSPARSE, which its wheels have brought.
  Strings headers = words(environment_value("CPATH"), separator);
  for (const Path& site :
       is_file(nvcc.home / "include/cusparse.h") ? std::vector<Path>() : environment.sites()) {
    for (const Path& library : list_folder(site / "nvidia")) {
      if (!library.filename().string().starts_with("cuda_") && is_folder(library / "include")) {
        headers.push_back((library / "include").native());
      }
    }
  }
  variables.insert(for_gpus.begin(), for_gpus.end());
  variables["CUDA_HOME"] = nvcc.home.native();
  variables["PATH"] = (nvcc.home / "bin").native() + separator + environment_value("PATH");
  if (!headers.empty()) {
    variables["CPATH"] = join(headers, separator);
  }
}

void WheelBuilder::with_backend(const Path& directory, const Candidate& source,
                                const BuildContext& context, const std::string& kind,
                                const std::function<void(BuildBackend&, const Path&)>& work) {
  const CandidatePtr framework = context.framework_for(source);
  const bool sees_target =
      m_limits.builds_in_target || (framework && framework->origin == Origin::installed);
  const Python& python = *context.python;
  const Exclusions outer = m_begun;
  m_begun.add(source, "its own build needs it");
  try {
    BuildEnvironment environment(python, sees_target ? &python : nullptr, m_supplies(python),
                                 request_for(source, context), *m_reporter);
    if (m_limits.builds_in_target && python.target_directory.empty()) {
      environment.run_with(python);
    }
    BuildBackend backend(directory, source_name(source), environment, m_limits.config_settings,
                         *m_reporter);
    if (framework || source.compiles_extension()) {
      environment.add({source.builds_with->name});
      environment.add_if_listed(usual_tools());
    }
    add_requirements(backend.project().build_requires(), source, context, environment);
    if (source.compiles_extension()) {
      set_up_compiler(context, environment, backend);
    }
    if (const auto more = backend.call("get_requires_for_build_" + kind)) {
      add_requirements(more->view().strings(), source, context, environment);
    }
    const Path output = environment.scratch() / "output";
    make_directories(output);
    work(backend, output);
    environment.restore_linked();
    if (is_source_directory(source) || source.listed) {
      extend(m_tools, environment.packages());
    }
    m_begun = outer;
  } catch (const Error& error) {
    m_begun = outer;
    if (error.kind() == ErrorKind::interrupted) {
      throw;
    }
    // That a build's own needs cannot be met is no reason to plan the user's request otherwise.
    const Error failure(
        error.kind() == ErrorKind::no_fit ? ErrorKind::failure : error.kind(), error.what(),
        framework && error.kind() == ErrorKind::failure && !contains(error.hint(), "CUDA")
            ? fmt::format("it may not support {}; name the framework's version to use, or another "
                          "version of this package",
                          framework->build.title())
            : error.hint(),
        error.details());
    throw failure.within(fmt::format("cannot build {} from source", source_name(source)));
  }
}

Metadata WheelBuilder::metadata_of(const Path& directory, const Candidate& source,
                                   const BuildContext& context) {
  m_reporter->note("reading the metadata of " + source_name(source));
  std::string text;
  with_backend(directory, source, context, "wheel", [&](BuildBackend& backend, const Path& output) {
    if (const auto name = backend.call("prepare_metadata_for_build_wheel", {output.native()})) {
      text = read_file(output / name->view().str() / "METADATA", limits::metadata_file);
      return;
    }
    backend.call("build_wheel", {output.native()});
    const File file = File::open(only_wheel_in(output));
    text = Wheel(file).read_info("METADATA");
  });
  return in_context(source_name(source), [&] { return Metadata::parse(text); });
}

void WheelBuilder::build(const Path& directory, const Candidate& source,
                         const BuildContext& context, const Path& output) {
  const CandidatePtr framework = context.framework_for(source);
  m_reporter->note(
      source.compiles_extension()
          ? fmt::format("{}compiling {} from source against {}, which can take long",
                        source.source ? "" : "no prebuilt wheel fits; ", source_name(source),
                        framework ? framework->build.title() : source.builds_with->name)
          : fmt::format("building {} from source", source_name(source)));
  const std::string kind = source.source && source.source->is_editable ? "editable" : "wheel";
  with_backend(directory, source, context, kind, [&](BuildBackend& backend, const Path& made) {
    if (!backend.call("build_" + kind, {made.native()})) {
      throw Error(ErrorKind::failure,
                  fmt::format("its build backend {} has no hook build_{}",
                              backend.project().build_backend(), kind),
                  kind == "editable" ? "leave out -e; editable installs need setuptools 64 or "
                                       "later, and so Python 3.7 or later"
                                     : "");
    }
    const Path wheel = only_wheel_in(made);
    const TempDir draft(output.parent_path());
    const Path kept = draft.path() / wheel.filename();
    link_or_copy(wheel, kept);
    File::open(kept).sync();  // No digest would show that a power cut had emptied it.
    discard(output);
    move_path(draft.path(), output);
  });
}

}  // namespace tfget::inline builder
