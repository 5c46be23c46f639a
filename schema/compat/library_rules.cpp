// The libraries that a host lacks, and how to get them.

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/compat/trial.hpp"

namespace tfget::inline compat {
namespace {

using Needs = std::vector<const Need*>;

Strings names_of(const Needs& needs) {
  return mapped(needs, [](const Need* need) { return need->stated->name; });
}

/// What a person installs to get the library; empty if it belongs to no known product.
std::string product_of(const Trial& trial, const Need& need) {
  const auto versioned = [](std::string_view product, std::string_view version) {
    return std::string(trim(fmt::format("{} {}", product, version)));
  };
  switch (need.name.group) {
    case LibraryGroup::cuda:
      return versioned("CUDA", trial.cuda ? trial.cuda->str() : "");
    case LibraryGroup::cudnn:
      return versioned("cuDNN", trial.cudnn ? trial.cudnn->str() : need.name.suffix);
    case LibraryGroup::nccl:
      return versioned("NCCL", need.name.suffix);
    case LibraryGroup::tensorrt:
      return versioned("TensorRT", need.name.suffix);
    case LibraryGroup::mkl:
      return "Intel MKL";
    case LibraryGroup::msvc:
      return "the current Visual C++ redistributable";
    default:
      return {};
  }
}

std::optional<std::string> off_path_folder(const Host& host, const Need& need) {
  for (const OffPathLibrary& copy : host.off_path) {
    if (lower(copy.name) == lower(need.stated->name)) {
      const bool names_file = contains(lower(copy.path), lower(copy.name));
      return names_file ? copy.path.substr(0, copy.path.find_last_of("/\\")) : copy.path;
    }
  }
  return std::nullopt;
}

std::string remedy(const Trial& trial, const Needs& missing) {
  Strings folders;
  Strings extras;
  Strings products;
  Strings others;
  for (const Need* need : missing) {
    if (auto folder = off_path_folder(trial.host, *need)) {
      add_once(folders, std::move(*folder));
    } else if (!need->stated->extra.empty()) {
      add_once(extras, need->stated->extra);
    } else if (std::string product = need->stated->provider.empty() ? product_of(trial, *need)
                                                                    : need->stated->provider;
               !product.empty()) {
      add_once(products, std::move(product));
    } else {
      add_once(others, need->stated->name);
    }
  }
  if (!others.empty()) {
    // The finding has already listed them.
    products.push_back(others.size() == 1
                           ? "your system's package for " + others.front()
                           : (products.empty() ? "your system's packages for those libraries"
                                               : "your system's packages for the rest"));
  }
  Strings steps;
  if (!folders.empty()) {
    steps.push_back(fmt::format("add {} to {}, since a copy is there", join(folders, " and "),
                                trial.os == "windows" ? "PATH" : "LD_LIBRARY_PATH"));
  }
  if (!extras.empty()) {
    steps.push_back(fmt::format("ask for `{}[{}]`, which brings the libraries", trial.build.name,
                                join(extras, ",")));
  }
  if (!products.empty()) {
    steps.push_back("install " +
                    (products.size() > 4 ? join_briefly(products) : join(products, " and ")));
  }
  return join(steps, "; ");
}

/// The host's other releases of the same libraries, which are what people take to be enough.
Strings near_misses(const Host& host, const Needs& missing) {
  Strings others;
  for (const Need* need : missing) {
    for (const auto& [name, version] : host.libraries) {
      if (!need->name.suffix.empty() && contains(name, need->name.stem) &&
          LibraryName::parse(name).stem == need->name.stem) {
        add_once(others, name);
      }
    }
  }
  return others;
}

void report_missing(Trial& trial, const Needs& missing, Verdict effect) {
  if (missing.empty()) {
    return;
  }
  Strings names = names_of(missing);
  const auto is_opened = [](const Need* need) { return need->use == LibraryUse::opened; };
  std::string message =
      fmt::format("needs {}{}, which the host's loader does not find", join_briefly(names),
                  std::ranges::all_of(missing, is_opened) ? " to use a GPU" : "");
  if (const Strings others = near_misses(trial.host, missing); !others.empty()) {
    message += fmt::format("; it has {}", join_briefly(others, 120));
  }
  trial.result.findings.push_back(
      {Cause::library, effect, std::move(message), remedy(trial, missing), std::move(names)});
}

}  // namespace

void check_libraries(Trial& trial) {
  if (trial.build_unknown("libraries")) {
    trial.note_build_unknown(Cause::library, "libraries are");
  }
  Needs fatal;
  Needs for_gpu;
  Needs optional;
  Needs unseen;
  for (const Need& need : trial.needs) {
    if (need.presumed && need.use == LibraryUse::linked && trial.os == "linux") {
      unseen.push_back(&need);
    }
    // The driver's libraries cannot be installed apart from it, so its rules speak for them.
    if (need.present || need.name.group == LibraryGroup::driver) {
      continue;
    }
    if (need.use == LibraryUse::optional) {
      if (need.name.is_gpu() && trial.host_lacks(need)) {
        optional.push_back(&need);
      }
    } else if (!trial.host_lacks(need)) {
      unseen.push_back(&need);
    } else if (need.use == LibraryUse::linked || trial.gpu_lost() == Verdict::fails) {
      fatal.push_back(&need);
    } else {
      for_gpu.push_back(&need);
    }
  }
  report_missing(trial, fatal, Verdict::fails);
  report_missing(trial, for_gpu, trial.gpu_lost());
  if (!unseen.empty()) {
    trial.note_host_unknown(Cause::library, join_briefly(names_of(unseen)), "libraries are",
                            "tfget host");
  }
  if (!optional.empty() && trial.gpu_lost() == Verdict::fails) {
    trial.add(
        Cause::library, Verdict::works,
        fmt::format("can also use {}, which the host lacks", join_briefly(names_of(optional))),
        "most programs do without; if yours does not, " + remedy(trial, optional));
  }
}

}  // namespace tfget::inline compat
