#include "client/env/staging.hpp"

#include <algorithm>

#include "client/env/claims.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline env {
namespace {

std::vector<const Installed*> all_but(const std::vector<const Installed*>& leaving,
                                      const Environment& environment) {
  std::vector<const Installed*> others = environment.packages();
  std::erase_if(others, [&](const Installed* one) { return includes(leaving, one); });
  return others;
}

/// Every file of the package, with the digest that it was installed with where that is known.
std::vector<ListedFile> files_to_remove(const Installed& package, const Layout& layout) {
  const auto listed = package.listed();
  if (!listed && !package.receipt) {
    throw Error(ErrorKind::failure,
                fmt::format("cannot remove {}: {} does not list its files", package.title(),
                            package.info.string()),
                "remove it with the tool that installed it");
  }
  std::map<std::string, std::optional<Digest>> digests;
  for (const ListedFile& file : listed.value_or(std::vector<ListedFile>())) {
    if (!layout.contains(file.path) || layout.is_reserved(file.path)) {
      throw Error(
          ErrorKind::integrity,
          fmt::format("the RECORD of {} names {}, which is {}", package.title(), file.path,
                      layout.contains(file.path) ? "the interpreter's" : "outside the environment"),
          fmt::format("take that line out of {}", (package.info / "RECORD").string()));
    }
    digests[file.path] = file.sha256;
  }
  for (const auto& [path, file] :
       package.receipt ? package.expected_files(layout) : ExpectedFiles()) {
    if (layout.contains(path) && !layout.is_reserved(path)) {
      digests[path] = file.sha256;
    }
  }
  for (const Path& path : files_under(package.info)) {
    digests.try_emplace(path, Digest());  // No file has that digest.
  }
  return mapped(digests, [](const auto& file) { return ListedFile{file.first, file.second}; });
}

/// Whether removing it loses nothing of anyone's own. `listed_ns` is when the package's list of
/// files was written, which is all there is to go by for a file without a digest.
bool is_as_installed(const ListedFile& file, const Installed& package, std::int64_t listed_ns) {
  const auto stamp = stamp_of(file.path);
  if (!stamp || stamp->directory || file.path.ends_with(".pyc") ||
      is_installers_own(file.path, package.info) ||
      (is_within(file.path, package.info) && base_name(file.path).starts_with(".tmp-"))) {
    return true;
  }
  return file.sha256 ? digest_at(file.path) == file.sha256 : stamp->mtime_ns <= listed_ns;
}

void take_out_bytecode(const Strings& sources, const std::string& project,
                       Transaction& transaction) {
  for (const Path& bytecode : bytecode_of(sources)) {
    transaction.remove(bytecode, project);
  }
}

}  // namespace

void stage_copies(std::span<const WheelFile> files, const std::string& project, Copier& copier,
                  Transaction& transaction) {
  // Calls on one folder take turns, so each thread has a stretch of its own.
  constexpr std::size_t stretch = 128;
  parallel_for((files.size() + stretch - 1) / stretch, [&](std::size_t number) {
    const auto rest = files.subspan(number * stretch);
    for (const WheelFile& file : rest.first(std::min(rest.size(), stretch))) {
      throw_if_interrupted();
      file.write(transaction.stage(file.target, project), copier);
    }
  });
}

void stage_without_bytecode(std::span<const WheelFile> files, const std::string& project,
                            Copier& copier, Transaction& transaction) {
  stage_copies(files, project, copier, transaction);
  take_out_bytecode(mapped(files, &WheelFile::target), project, transaction);
}

Stager::Stager(Transaction& transaction, const Environment& environment,
               const std::vector<const Installed*>& leaving, LinkMode mode, Reporter& reporter)
    : m_transaction(&transaction),
      m_layout(&environment.layout()),
      m_reporter(&reporter),
      m_staying(all_but(leaving, environment)),
      m_copier(mode) {
  const Owners going(leaving.size() > 1 ? leaving : std::vector<const Installed*>());
  for (const Installed* package : leaving) {
    remove(*package, going);
  }
}

void Stager::remove(const Installed& package, const Owners& going) {
  const std::vector<ListedFile> files = files_to_remove(package, *m_layout);
  const std::int64_t listed_ns = stamp_of(package.list_file()).value_or(FileStamp()).mtime_ns;
  std::vector<char> unedited(files.size());
  parallel_for(files.size(), [&](std::size_t index) {
    unedited[index] = static_cast<char>(is_as_installed(files[index], package, listed_ns) ||
                                        going.present_at(files[index].path, &package) != nullptr);
  });
  const std::string project = family_key(package.metadata.name);
  Strings gone;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::string& path = files[index].path;
    if (m_staying.of(path).empty()) {
      unedited[index] != 0 ? m_transaction->remove(path, project)
                           : m_transaction->set_aside(path, project);
      gone.push_back(path);
    } else if (unedited[index] != 0 && stamp_of(path) && m_staying.present_at(path) == nullptr) {
      m_handed_over.emplace(path, &package);
    }
  }
  take_out_bytecode(gone, project, *m_transaction);
}

void Stager::hand_over(const std::string& path, const Installed& from) {
  const Holding& heir = m_staying.of(path).front();
  const Path spare = heir.package->info / spare_name(heir.sha256.value_or(Digest()));
  WheelFile file{.target = path};
  if (const auto script = script_at(*heir.package, path, *m_layout)) {
    file.content = launcher_for(*script, m_layout->interpreter());
    file.expected.executable = true;
  } else if (heir.sha256 && digest_at(spare) == heir.sha256) {
    file.source = spare;
    file.expected.executable = stamp_of(spare).value().executable == true;
  } else if (heir.sha256 != Digest::of("")) {
    m_without_own[heir.package].push_back(path);
    return;
  }
  m_transaction->remove(path, family_key(from.metadata.name));
  replace({&file, 1}, from.metadata.name);
}

void Stager::replace(std::span<const WheelFile> files, const std::string& name) {
  stage_without_bytecode(files, family_key(name), m_copier, *m_transaction);
}

void Stager::move_in(WheelFiles wheel, const std::string& name) {
  const std::string project = family_key(name);
  take_out_bytecode(mapped(wheel.files, &WheelFile::target), project, *m_transaction);
  const auto top_of = [](const std::string& path) { return std::string(cut(path, "/").first); };
  std::map<std::string, std::vector<WheelFile>> by_top;
  std::vector<WheelFile> made;
  for (WheelFile& file : wheel.files) {
    const std::string& path = file.expected.path;
    const bool keeps_name =
        !file.is_generated && !file.source.empty() && file.target.ends_with(path);
    (keeps_name ? by_top[top_of(path)] : made).push_back(std::move(file));
  }
  // These come first, since a spare is a copy of a file that is about to be moved.
  stage_copies(made, project, m_copier, *m_transaction);
  std::map<std::string, std::size_t> held;
  for (const ManifestFile& file : wheel.disposable->manifest.files) {
    ++held[top_of(file.path)];
  }
  for (auto& [top, files] : by_top) {
    const WheelFile& first = files.front();
    const std::string target =
        first.target.substr(0, first.target.size() - first.expected.path.size()) + top;
    const Strings targets = mapped(files, &WheelFile::target);
    if (files.size() == held[top] &&
        std::ranges::all_of(targets,
                            [&](const std::string& each) { return each.starts_with(target); }) &&
        m_transaction->adopt(wheel.disposable->folder / top, target, targets, project)) {
      continue;
    }
    std::erase_if(files, [&](const WheelFile& file) {
      return m_transaction->adopt(file.source, file.target, {file.target}, project);
    });
    stage_copies(files, project, m_copier, *m_transaction);
  }
}

Strings Stager::add(const std::vector<WheelLister>& wheels,
                    std::vector<std::optional<Receipt>> receipts) {
  Settlement settlement = settle_claims(wheels, m_staying, *m_layout);
  for (std::size_t place = 0; place < wheels.size(); ++place) {
    WheelFiles wheel = wheels[place]();
    std::optional<Receipt>& receipt = receipts[place];
    const std::string name = receipt ? wheel.package.name : "";
    settlement.yielded[place].merge(receipt ? likely_shared(wheel, *m_layout) : std::set<Digest>());
    add_record(wheel, std::move(settlement.yielded[place]), *m_layout);
    for (const WheelFile& file : wheel.files) {
      if (receipt && file.is_generated) {
        receipt->generated.push_back(file.expected);
      }
    }
    std::erase_if(wheel.files, [&](const WheelFile& file) {
      return settlement.left_out[place].contains(file.target);
    });
    for (const WheelFile& file : wheel.files) {
      if (m_handed_over.erase(file.target) > 0 || settlement.overridden.contains(file.target)) {
        m_transaction->remove(file.target, family_key(name));
      }
    }
    if (receipt) {
      wheel.files.push_back(
          {.target = wheel.info / receipt_name, .content = receipt->to_json().pretty()});
    }
    wheel.disposable != nullptr ? move_in(std::move(wheel), name) : replace(wheel.files, name);
  }
  return std::move(settlement.notes);
}

void Stager::apply() {
  for (const auto& [path, from] : m_handed_over) {
    hand_over(path, *from);
  }
  m_transaction->apply({m_layout->folder(Scheme::purelib), m_layout->folder(Scheme::platlib),
                        m_layout->folder(Scheme::scripts), m_layout->root() / "include"});
  for (const auto& [package, paths] : m_without_own) {
    m_reporter->warn(
        fmt::format("{} had {} overwritten by a package that is now removed, such as {}; `tfget "
                    "{}` restores its own",
                    package->title(), count_of(paths.size(), "file"), paths.front(),
                    package->receipt ? "verify --repair" : "install " + package->metadata.name));
  }
}

}  // namespace tfget::inline env
