#include "client/install/bytecode_keeper.hpp"

#include "client/cache/bytecode_bundle.hpp"
#include "client/env/environment.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline install {

BytecodeKeeper::BytecodeKeeper(const Cache& cache, const Environment& environment)
    : m_bundles(cache.folder(cache_layout::bytecode)),
      m_site(environment.layout().folder(Scheme::purelib)),
      m_interpreter(environment.python().interpreter) {}

void BytecodeKeeper::add(const Unpacked& build, const WheelFiles& wheel) {
  // Another patch release of Python may compile a source differently.
  Modules modules{m_bundles /
                  Digest::of(fmt::format("{} {} {}", Digest::of(build.manifest_text).hex(),
                                         m_interpreter.abi, m_interpreter.version.str()))
                      .hex()};
  const std::string site = m_site.string() + "/";
  for (const WheelFile& file : wheel.files) {
    if (!file.is_generated && file.target.ends_with(".py") && file.target.starts_with(site)) {
      modules.sources.insert(file.target.substr(site.size()));
    }
  }
  if (!modules.sources.empty()) {
    m_wheels.push_back(std::move(modules));
  }
}

Path BytecodeKeeper::bytecode_path(std::string_view source) const {
  const Path path = m_site / source;
  return path.parent_path() / "__pycache__" /
         fmt::format("{}.cpython-{}{}.pyc", path.stem().string(), m_interpreter.version[0],
                     m_interpreter.version[1]);
}

void BytecodeKeeper::install(const Modules& modules) const {
  Path made;
  read_bytecode_bundle(modules.bundle, [&](std::string_view source, std::string_view bytecode) {
    const Path path = bytecode_path(source);
    if (!modules.sources.contains(source) || stamp_of(path)) {
      return;
    }
    if (path.parent_path() != made) {
      make_directories(made = path.parent_path());
    }
    try {
      create_file(path, bytecode);
    } catch (const Error&) {
      discard(path);  // Python would fail on half a file.
      throw;
    }
  });
  touch(modules.bundle);
}

void BytecodeKeeper::install() {
  parallel_for(m_wheels.size(), [&](std::size_t index) {
    unless_error([&] { return install(m_wheels[index]), true; });
  });
  Strings sources;
  for (const Modules& modules : m_wheels) {
    sources.insert(sources.end(), modules.sources.begin(), modules.sources.end());
  }
  if (!sources.empty()) {
    m_work.emplace(m_site, sources);
  }
}

void BytecodeKeeper::keep(const Modules& modules, const Strings& compiled) const {
  write_bytecode_bundle(modules.bundle, [&](const BytecodeSink& sink) {
    read_bytecode_bundle(modules.bundle, [&](std::string_view source, std::string_view bytecode) {
      if (!std::ranges::binary_search(compiled, source)) {
        sink(source, bytecode);
      }
    });
    for (const std::string& source : compiled) {
      sink(source, read_file(bytecode_path(source), limits::metadata_file));
    }
  });
}

void BytecodeKeeper::keep_compiled() const {
  const std::set<std::string> compiled = m_work ? m_work->compiled() : std::set<std::string>();
  parallel_for(compiled.empty() ? 0 : m_wheels.size(), [&](std::size_t index) {
    const Modules& modules = m_wheels[index];
    const Strings own =
        filtered(modules.sources, [&](const std::string& each) { return compiled.contains(each); });
    if (!own.empty()) {
      unless_error([&] { return keep(modules, own), true; });
    }
  });
}

}  // namespace tfget::inline install
