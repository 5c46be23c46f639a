#include "registry/inspect/isa/isa_needs.hpp"

#include "registry/inspect/isa/module_needs.hpp"
#include "registry/inspect/isa/paged_source.hpp"
#include "registry/inspect/isa/variants.hpp"
#include "schema/base/error.hpp"
#include "schema/base/file.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline inspect {
namespace {

bool is_x86(const Binary& binary) {
  return binary.arch == (binary.bits == 64 ? "x86_64" : "x86");
}

struct Reading {
  std::optional<Census> census;
  std::optional<Proofs> proofs;  ///< Nothing if its tables are damaged.
};

/// Damage that the loader might put up with leaves the needs unknown, and does not stop an install.
void with_code(const Module& module, const std::function<void(const Code&)>& use) {
  const File file = File::open(module.file);
  const PagedSource paged(file);
  try {
    use(Code(paged, module.binary));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) {
      throw;
    }
  }
}

std::vector<Reading> read_modules(const std::vector<const Module*>& modules, const ModuleSet& set) {
  std::vector<Reading> readings(modules.size());
  for (std::size_t index = 0; index < modules.size(); ++index) {
    with_code(*modules[index],
              [&](const Code& code) { readings[index].census = take_census(code); });
  }
  const auto asks_cpu = [&](std::size_t index) {
    // The C runtime that is linked into every Windows module asks once, for its own use.
    const unsigned routine = modules[index]->binary.format == BinaryFormat::pe ? 1 : 0;
    return readings[index].census && readings[index].census->asking_cpu > routine;
  };
  constexpr std::size_t most_threads = 2;  // Each may hold the tables of a huge library.
  parallel_for(
      modules.size(),
      [&](std::size_t index) {
        if (Reading& reading = readings[index]; reading.census) {
          const Neighbours neighbours{std::ranges::any_of(set.users(index), asks_cpu),
                                      std::ranges::any_of(set.libraries(index), asks_cpu)};
          with_code(*modules[index], [&](const Code& code) {
            reading.proofs = read_module_needs(code, *reading.census, neighbours);
          });
        }
      },
      std::min(worker_count(), most_threads));
  return readings;
}

void add_evidence(const Module& module, const Proofs& proofs, Build& build) {
  for (const Proof& proof : proofs.list()) {
    for (const auto& name : names_of(proof.sets)) {
      if (build.isa.insert(name).second) {
        build.evidence.push_back({"isa:" + name, module.path, proof.where, proof.detail});
      }
    }
  }
}

}  // namespace

void read_isa_needs(const std::vector<Module>& modules, Build& build) {
  std::vector<const Module*> x86;
  for (const Module& module : modules) {
    if (!module.binary.managed && is_x86(module.binary)) {
      x86.push_back(&module);
    }
  }
  if (x86.empty() &&
      std::ranges::any_of(modules, [](const Module& each) { return !each.binary.managed; })) {
    build.unknown.emplace("isa");
  }
  // The largest first, so that evidence names the module that matters most.
  std::ranges::sort(x86, std::greater{}, [](const Module* module) {
    const auto size = sum_of(module->binary.segments, [](const Section& segment) {
      return segment.executable ? segment.size : 0;
    });
    return std::pair(size, std::string_view(module->path));
  });
  const ModuleSet set(x86);
  const std::vector<Reading> readings = read_modules(x86, set);
  const auto needs = mapped(
      readings, [](const Reading& reading) { return reading.proofs ? reading.proofs->sets() : 0; });
  const std::vector<bool> required = set.required(needs);
  Sets held = 0;
  for (std::size_t index = 0; index < x86.size(); ++index) {
    const auto& [census, proofs] = readings[index];
    if (census && (x86[index]->binary.is_library || required[index])) {
      held |= census->held();
    }
    if (required[index] && proofs) {
      add_evidence(*x86[index], *proofs, build);
    } else if (required[index]) {
      build.unknown.emplace("isa");
    }
  }
  const IsaSet implied = model::with_implied(build.isa);
  for (const auto& name : names_of(held)) {
    if (!implied.contains(name)) {
      build.isa_usable.insert(name);
    }
  }
}

}  // namespace tfget::inline inspect
