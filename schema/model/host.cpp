#include "schema/model/host.hpp"

#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"
#include "schema/model/library.hpp"
#include "schema/model/tag.hpp"

namespace tfget::inline model {
namespace {

Interpreter read_interpreter(const JsonView& json) {
  return {json["path"].str(), json["version"].as<NumericVersion>(), json["abi"].str_or(),
          json["bits"].is_null() ? 64 : static_cast<int>(json["bits"].integer()),
          json["origin"].str_or()};
}

void read_libraries(const JsonView& json, Host& host) {
  host.libraries =
      json["libraries"].table([](const JsonView& version) { return version.str_or(); });
  host.library_paths = json["library_paths"].table(&JsonView::str);
  if (!json["system_libraries"].is_null()) {
    host.system_libraries = to_set(json["system_libraries"].strings());
  }
  for (const auto& item : json["off_path"].items()) {
    host.off_path.push_back({item["name"].str(), item["version"].str_or(), item["path"].str()});
  }
}

Json text_map(const std::map<std::string, std::string>& values) {
  Json json = Json::object();
  for (const auto& [key, value] : values) {
    json.set(key, Json::or_null(value));
  }
  return json;
}

}  // namespace

Gpu Gpu::from_json(const JsonView& json) {
  return {json["name"].str_or(), json["cc"].as_optional<ComputeCapability>(),
          json["memory"].is_null() ? std::nullopt : std::optional(json["memory"].size())};
}

Libc Libc::parse(std::string_view text) {
  const Strings parts = words(lower(text), " -");
  if (parts.empty() || parts.size() > 2 || (parts[0] != "glibc" && parts[0] != "musl")) {
    fail(ErrorKind::usage, "{} is not a C library, such as `glibc 2.28` or `musl 1.2`",
         quoted_input(text));
  }
  return {parts[0],
          parts.size() == 2 ? std::optional(NumericVersion::parse(parts[1])) : std::nullopt};
}

std::string Libc::str() const {
  return version ? family + " " + version->str() : family;
}

Host Host::from_json(const JsonView& json) {
  json.expect_format_if_given(1);
  Host host;
  host.unknown = to_set(json["unknown"].strings());
  host.lacks = to_set(json["lacks"].strings());
  host.within = to_set(json["within"].strings());
  host.os = lower(trim(host.unknown.contains("os") ? json["os"].str_or() : json["os"].str()));
  if (host.os == "darwin") {
    host.os = "macos";
  }
  host.arch =
      normal_arch(host.unknown.contains("arch") ? json["arch"].str_or() : json["arch"].str());
  if (!host.os.empty() && host.os != "linux" && host.os != "windows" && host.os != "macos") {
    json["os"].reject("must be linux, windows or macos");
  }
  host.cpu = json["cpu"].str_or();
  host.isa = to_set(mapped(json["isa"].strings(), normal_isa));
  host.libc = json["libc"].as_optional<Libc>();
  host.glibcxx = json["glibcxx"].as_optional<NumericVersion>();
  host.python = json["python"].as_optional<NumericVersion>();
  // An ABI that does not go with the version is left over from before someone edited that.
  const std::string abi = json["python_abi"].str_or();
  if (host.python && contains(abi, fmt::format("{}{}", (*host.python)[0], (*host.python)[1]))) {
    host.python_abi = abi;
  }
  host.interpreters = mapped(json["interpreters"].items(), read_interpreter);
  host.driver = json["driver"].as_optional<NumericVersion>();
  host.driver_cuda = json["driver_cuda"].as_optional<NumericVersion>();
  host.gpus = mapped(json["gpus"].items(), Gpu::from_json);
  if (const auto problem = json["gpu_problem"]; !problem.is_null()) {
    host.gpu_problem = {problem["kind"].str(), problem["detail"].str_or()};
  }
  read_libraries(json, host);
  host.installed = mapped(json["installed"].items(), [](const JsonView& file) {
    return InstalledFile{file["sha256"].as<Digest>(), file["title"].str_or(),
                         file["environment"].str_or()};
  });
  return host;
}

Json Host::to_json() const {
  const auto gpu_json = [](const Gpu& gpu) {
    return Json::object({{"name", gpu.name}, {"cc", gpu.cc}, {"memory", gpu.memory}});
  };
  const auto interpreter_json = [](const Interpreter& found) {
    return Json::object({{"path", found.path},
                         {"version", found.version},
                         {"abi", found.abi},
                         {"bits", found.bits},
                         {"origin", found.origin}});
  };
  const auto off_path_json = [](const OffPathLibrary& library) {
    return Json::object({{"name", library.name},
                         {"version", Json::or_null(library.version)},
                         {"path", library.path}});
  };
  Json json = Json::object({
      {"format", 1},
      {"os", Json::or_null(os)},
      {"arch", Json::or_null(arch)},
      {"cpu", Json::or_null(cpu)},
      {"isa", isa},
      {"libc", libc},
      {"glibcxx", glibcxx},
      {"python", python},
      {"python_abi", Json::or_null(python_abi)},
      {"interpreters", Json::array(interpreters, interpreter_json)},
      {"driver", driver},
      {"driver_cuda", driver_cuda},
      {"gpus", Json::array(gpus, gpu_json)},
      {"gpu_problem",
       gpu_problem ? Json::object({{"kind", gpu_problem->kind}, {"detail", gpu_problem->detail}})
                   : Json()},
      {"libraries", text_map(libraries)},
      {"library_paths", text_map(library_paths)},
      {"system_libraries", system_libraries},
      {"off_path", Json::array(off_path, off_path_json)},
      {"unknown", unknown},
      {"lacks", lacks},
      {"within", within},
  });
  if (!installed.empty()) {
    json.set("installed", Json::array(installed, [](const InstalledFile& file) {
               return Json::object({{"sha256", file.sha256.hex()},
                                    {"title", file.title},
                                    {"environment", file.environment}});
             }));
  }
  return json;
}

std::string host_label(const std::vector<Host>& hosts, std::size_t index) {
  const std::string& name = hosts[index].name;
  return hosts.size() == 1 ? "the host"
                           : "host " + (name.empty() ? std::to_string(index + 1) : name);
}

Host with_earlier_reports(Host host, const Host& earlier) {
  const auto reported = to_set(mapped(host.installed, &InstalledFile::environment));
  extend(host.installed, filtered(earlier.installed, [&](const InstalledFile& file) {
           return !reported.contains(file.environment);
         }));
  std::ranges::stable_sort(host.installed, {}, &InstalledFile::environment);
  return host;
}

Host with_driver(Host host, const NumericVersion& driver) {
  host.driver = driver;
  host.driver_cuda.reset();
  host.unknown.erase("driver");
  host.libraries[driver_library(host.os)] = driver.str();
  return host;
}

}  // namespace tfget::inline model
