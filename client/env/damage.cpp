#include "client/env/damage.hpp"

#include <algorithm>

#include "client/env/owners.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline env {
namespace {

/// What can be told without reading the file; empty if nothing is wrong so far.
std::string outward_problem(const std::string& path, const ManifestFile& file) {
  const auto stamp = stamp_of(path);
  if (!stamp) {
    return "is missing";
  }
  if (!file.link.empty()) {
    return link_target(path) == file.link ? "" : "is no longer a link to " + file.link;
  }
  if (!stamp->regular) {
    return "is no longer a regular file";
  }
  if (stamp->size != file.size) {
    return fmt::format("has been changed: it has {} bytes, not {}", stamp->size, file.size);
  }
  return file.executable && stamp->executable == false ? "is no longer executable" : "";
}

bool block_matches(const Path& path, const ManifestFile& file, std::size_t block) {
  const std::uint64_t offset = block * Manifest::block_size;
  Sha256 hash;
  File::open(path).stream(
      offset, file.blocks.empty() ? file.size : std::min(Manifest::block_size, file.size - offset),
      [&](std::string_view piece) { hash.update(piece); });
  return hash.finish() == (file.blocks.empty() ? file.sha256 : file.blocks[block]);
}

void judge_shared_files(std::vector<Damage>& damage, const ExpectedFiles& files,
                        const Installed& package, const Environment& environment) {
  const Layout& layout = environment.layout();
  const Owners owners(environment.packages());
  std::vector<Damage> remaining;
  for (Damage& found : damage) {
    const std::string& path = found.path.string();
    const Holding own{&package, files.at(path).sha256};
    const Holding* other = owners.present_at(path, &package);
    if (other != nullptr && digest_at(path) != own.sha256) {
      const Serves serves = judge_overlap(path, holder_of(own, path, layout),
                                          holder_of(*other, path, layout), layout);
      if (serves == Serves::either || serves == Serves::second) {
        continue;
      }
      found.problem = "has been overwritten by " + other->package->title();
      found.kind = Damage::Kind::overwritten;
    }
    remaining.push_back(std::move(found));
  }
  damage = std::move(remaining);
}

}  // namespace

std::vector<Damage> check_files(const ExpectedFiles& files) {
  struct Piece {
    const ExpectedFiles::value_type* file;
    std::size_t block;
    bool matches;
  };
  std::map<std::string, std::string> problems;
  std::vector<Piece> pieces;
  for (const auto& entry : files) {
    if (std::string problem = outward_problem(entry.first, entry.second); !problem.empty()) {
      problems[entry.first] = std::move(problem);
      continue;
    }
    const std::size_t blocks = std::max<std::size_t>(entry.second.blocks.size(), 1);
    for (std::size_t block = 0; entry.second.link.empty() && block < blocks; ++block) {
      pieces.push_back({&entry, block, false});
    }
  }
  parallel_for(pieces.size(), [&](std::size_t index) {
    pieces[index].matches =
        block_matches(pieces[index].file->first, pieces[index].file->second, pieces[index].block);
  });
  for (const Piece& piece : pieces) {
    if (!piece.matches) {
      problems[piece.file->first] = "has been changed";
    }
  }
  return mapped(problems, [](const auto& found) { return Damage{found.first, found.second}; });
}

std::vector<Damage> find_damage(const Installed& package, const Environment& environment,
                                std::size_t& files_checked) {
  const ExpectedFiles files = package.expected_files(environment.layout());
  files_checked = files.size();
  std::vector<Damage> damage = check_files(files);
  // Python writes anew the bytecode that came in a wheel. It is checked against its source.
  std::erase_if(damage, [](const Damage& found) {
    return found.path.parent_path().filename() == "__pycache__";
  });
  if (!damage.empty()) {
    judge_shared_files(damage, files, package, environment);
  }
  return damage;
}

}  // namespace tfget::inline env
