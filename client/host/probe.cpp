#include "client/host/probe.hpp"

#include <algorithm>
#include <array>

#include "client/host/platform.hpp"
#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline host {
namespace {

/// Marks the answer among whatever the library prints.
constexpr std::string_view answer_mark = "\ntfget-probe ";
constexpr int function_missing = -1;

template <class... Args>
int call(const SharedLibrary& library, const char* name, Args... args) {
  auto* function = library.function<int(Args...)>(name);
  return function != nullptr ? function(args...) : function_missing;
}

Json describe_device(const SharedLibrary& cuda, int ordinal) {
  constexpr int attribute_major = 75;
  constexpr int attribute_minor = 76;
  int device = ordinal;
  call(cuda, "cuDeviceGet", &device, ordinal);
  std::array<char, 256> name{};
  call(cuda, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  ComputeCapability cc;
  const bool known = call(cuda, "cuDeviceGetAttribute", &cc.major, attribute_major, device) == 0 &&
                     call(cuda, "cuDeviceGetAttribute", &cc.minor, attribute_minor, device) == 0;
  std::size_t memory = 0;
  const bool measured = call(cuda, "cuDeviceTotalMem_v2", &memory, device) == 0;
  return Json::object({{"name", name.data()},
                       {"cc", known ? Json(cc) : Json()},
                       {"memory", measured ? Json(memory) : Json()}});
}

Json management_version() {
  std::string problem;
  const auto nvml =
      SharedLibrary::load(own_os() == "windows" ? "nvml.dll" : "libnvidia-ml.so.1", problem);
  std::array<char, 96> text{};
  if (nvml && call(*nvml, "nvmlInit_v2") == 0) {
    call(*nvml, "nvmlSystemGetDriverVersion", text.data(), static_cast<unsigned>(text.size() - 1));
  }
  return Json::or_null(text.data());
}

Json describe_driver() {
  std::string problem;
  const auto cuda = SharedLibrary::load(driver_library(own_os()), problem);
  if (!cuda) {
    return Json::object({{"load_error", problem}});
  }
  int api = 0;
  int count = 0;
  call(*cuda, "cuDriverGetVersion", &api);
  int status = call(*cuda, "cuInit", 0U);
  if (status == 0) {
    status = call(*cuda, "cuDeviceGetCount", &count);
  }
  Json gpus = Json::array();
  for (int ordinal = 0; status == 0 && ordinal < std::min(count, 1024); ++ordinal) {
    gpus.push(describe_device(*cuda, ordinal));
  }
  // The file's own name comes first: a compatibility package is newer than the kernel's driver.
  const auto named = NumericVersion::try_parse(
      LibraryName::parse(real_path(cuda->path()).filename().string()).suffix);
  const Json version = named && (*named)[0] >= 100 ? Json(*named) : management_version();
  return Json::object({{"path", cuda->path().string()},
                       {"status", status},
                       {"api", api},
                       {"version", version},
                       {"gpus", gpus}});
}

Json describe_version(const std::string& path) {
  std::string problem;
  const auto library = SharedLibrary::load(path, problem);
  if (!library) {
    return {};
  }
  const std::string stem = LibraryName::parse(Path(path).filename().string()).stem;
  int number = 0;
  // Each packs its version with a wider major from some release on.
  if (auto* cudnn =
          stem == "cudnn" ? library->function<std::size_t()>("cudnnGetVersion") : nullptr) {
    return NumericVersion::unpack(cudnn(), cudnn() < 90000 ? 1000 : 10000);
  }
  if (stem == "nccl" && call(*library, "ncclGetVersion", &number) == 0) {
    return NumericVersion::unpack(static_cast<std::size_t>(number), number < 20000 ? 1000 : 10000);
  }
  if (const int packed = stem == "nvinfer" ? call(*library, "getInferLibVersion") : 0; packed > 0) {
    return NumericVersion::unpack(static_cast<std::size_t>(packed), packed < 100000 ? 1000 : 10000);
  }
  if (stem == "cudart" && call(*library, "cudaRuntimeGetVersion", &number) == 0) {
    return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
  }
  return {};
}

}  // namespace

std::string answer_probe(const Strings& arguments) {
  const Json answer = arguments.size() == 2 && arguments[0] == "version"
                          ? describe_version(arguments[1])
                          : describe_driver();
  return fmt::format("{}{}\n", answer_mark, answer.dump());
}

ProbeResult run_probe(const Strings& arguments) {
  Command command{.arguments = {own_executable().string(), std::string(probe_command)}};
  extend(command.arguments, arguments);
  command.time_limit_seconds = environment_seconds("TFGET_PROBE_TIMEOUT", 20);
  const ProcessResult result = run_process(command);
  const auto answer = cut(cut(result.output, answer_mark).second, "\n").first;
  if (answer.empty()) {
    return {std::nullopt, result.timed_out,
            result.timed_out
                ? fmt::format("gave no answer in {} seconds", command.time_limit_seconds)
                : result.ending()};
  }
  return {Json::parse(answer, "the probe's answer", ErrorKind::failure)};
}

}  // namespace tfget::inline host
