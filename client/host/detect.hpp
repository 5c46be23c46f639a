#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/host/python.hpp"
#include "schema/model/host.hpp"

namespace tfget::inline host {

/// This machine, apart from its Pythons.
Host detect_host(const ProbeCache& probe_cache = {});

/// `host` with `python` as the interpreter that builds are judged for.
Host with_python(Host host, const Python& python);
/// The same for this machine, where an interpreter can also bring libraries of its own.
Host local_host_for(Host host, const Python& python, const ProbeCache& probe_cache = {});

/// `host` with other GPUs. It keeps its driver; if it has none, it has one of unknown version.
Host with_gpus(Host host, const std::vector<ComputeCapability>& gpus);

/// The marker values of a host that is only described.
MarkerEnvironment markers_of(const Host& host);

}  // namespace tfget::inline host
