#include "registry/admin/check.hpp"

#include <algorithm>
#include <atomic>

#include "registry/admin/inventory.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline admin {
namespace {

/// Reads the signed files as a client would, and compares each index with what the catalogue gives.
Strings check_indexes(Registry& registry, Reporter& reporter, Time now) {
  const Registry::Lock held = registry.lock();
  Fetcher fetcher(bucket_network(), reporter);
  std::optional<RegistryReader> reader;
  try {
    reader.emplace(RegistryAddress{registry.folder().string(),
                                   Url::from_path(registry.folder()),
                                   {registry.fingerprint()}},
                   TrustStore::forgetful(), fetcher, now);
  } catch (const Error& error) {
    return {error.what()};
  }
  std::set<std::string> targets{std::string(publishers_target)};
  for (const Strings& projects : {reader->projects(), registry.catalog().projects()}) {
    std::ranges::transform(projects, std::inserter(targets, targets.end()), project_target);
  }
  if (registry.catalog().setting("policy")) {
    targets.emplace(policy_target);
  }
  if (registry.catalog().setting("pruned")) {
    targets.emplace(pruned_target);
  }
  if (reader->target(deleted_target) || !registry.catalog().deletions().empty()) {
    targets.emplace(deleted_target);
  }
  Strings problems;
  for (const auto& target : targets) {
    const auto listed = reader->target(target);
    if (!listed || listed->sha256 != Digest::of(registry.render_target(target))) {
      problems.push_back(fmt::format("the signed {} does not match the catalogue", target));
    } else if (const std::string fault =
                   registry.tree().fault_of(target_path(target, listed->sha256), *listed);
               !fault.empty()) {
      problems.push_back(fmt::format("{} {}", target_path(target, listed->sha256), fault));
    }
  }
  return problems;
}

}  // namespace

CheckResult check_registry(Registry& registry, Reporter& reporter, Time now) {
  CheckResult result;
  for (const auto& damage : registry.catalog().database().damage()) {
    result.catalog_problems.push_back("the catalogue is damaged: " + damage);
  }
  if (!result.catalog_problems.empty()) {
    return result;
  }
  result.projects = registry.catalog().projects().size();
  result.index_problems = check_indexes(registry, reporter, now);
  BlobInventory inventory;
  inventory.update(registry);
  result.catalog_problems = inventory.problems();

  std::vector<const BlobInventory::Use*> uses;
  for (const auto& [path, use] : inventory.blobs()) {
    uses.push_back(&use);
    result.bytes += use.blob.size;
  }
  result.blobs = uses.size();
  Strings faults(uses.size());
  std::atomic<std::uint64_t> done = 0;
  parallel_for(uses.size(), [&](std::size_t index) {
    const auto& [blob, build] = *uses[index];
    if (const std::string fault = registry.tree().fault_of(blob.path(), blob); !fault.empty()) {
      faults[index] = fmt::format("{}, of {}, {}", blob.path(), build, fault);
    }
    reporter.progress("blobs", done += blob.size, result.bytes);
  });
  reporter.finished("blobs");
  const Strings paths = keys_in(inventory.blobs());
  const Registry::Lock held = registry.lock();
  inventory.update(registry);  // A build may have been deleted meanwhile.
  for (std::size_t index = 0; index < paths.size(); ++index) {
    if (!faults[index].empty() && inventory.blobs().contains(paths[index])) {
      result.blob_problems.push_back(std::move(faults[index]));
    }
  }
  for (const auto& [path, filename] : deleted_blobs(registry, inventory, registry.tree())) {
    result.deleted_problems.push_back(
        fmt::format("{}, of the deleted {}, is still there", path, filename));
  }
  return result;
}

}  // namespace tfget::inline admin
