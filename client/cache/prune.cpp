#include "client/cache/prune.hpp"

#include <algorithm>

#include "client/cache/layout.hpp"
#include "schema/base/files.hpp"
#include "schema/base/leases.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cache {
namespace {

using Kind = CacheItem::Kind;

/// Counts what removals take out of the cache: a file goes with the last item that holds it.
class Tally {
 public:
  explicit Tally(const CacheUsage& usage) : m_files(usage.files) {
    for (const auto& [inode, stored] : m_files) {
      count_if_gone(stored);
    }
  }

  void remove(const Removal& removal) {
    outcome.removed.push_back(removal);
    for (const std::uint64_t inode : removal.item->files) {
      CacheUsage::Stored& stored = m_files.at(inode);
      --stored.holders;
      count_if_gone(stored);
    }
  }
  bool is_held(const CacheItem& object) const {
    return std::ranges::any_of(object.files,
                               [&](std::uint64_t inode) { return m_files.at(inode).holders > 0; });
  }

  PruneOutcome outcome;

 private:
  void count_if_gone(const CacheUsage::Stored& stored) {
    if (stored.holders == 0) {
      outcome.bytes += stored.size;
      outcome.linked_bytes += stored.links_outside > 0 ? stored.size : 0;
    }
  }

  std::unordered_map<std::uint64_t, CacheUsage::Stored> m_files;
};

/// Empty if it may stay.
std::string_view reason_against(const CacheItem& item, const PruneRules& rules) {
  if (item.kind == Kind::unfinished) {
    return "abandoned";
  }
  if (item.damaged) {
    return "damaged";
  }
  if (rules.used_by && item.used <= *rules.used_by) {
    return "old";
  }
  return rules.unlinked && item.kind == Kind::build && !item.linked ? "unlinked" : "";
}

/// A reading is as fresh as the build that it describes.
bool describes_one_of(const CacheItem& item, const std::vector<const CacheItem*>& kept) {
  return item.kind == Kind::other && std::ranges::any_of(kept, [&](const CacheItem* build) {
           return build->kind == Kind::build && build->lease == item.lease;
         });
}

}  // namespace

PruneOutcome plan_pruning(const CacheUsage& usage, const PruneRules& rules) {
  Tally tally(usage);
  const auto drop = [&](const CacheItem& item, std::string_view reason) {
    item.in_use ? tally.outcome.in_use.push_back({&item, reason}) : tally.remove({&item, reason});
  };
  std::vector<const CacheItem*> kept;
  for (const Kind kind : {Kind::build, Kind::unfinished, Kind::other}) {
    for (const CacheItem& item : usage.items) {
      if (item.kind != kind) {
        continue;
      }
      const auto reason = reason_against(item, rules);
      reason.empty() || describes_one_of(item, kept) ? kept.push_back(&item) : drop(item, reason);
    }
  }
  std::ranges::stable_sort(kept, {}, &CacheItem::used);
  const std::uint64_t size = usage.size();
  for (const CacheItem* item : kept) {
    if (size - tally.outcome.bytes > rules.most_bytes.value_or(size)) {
      drop(*item, "over the size");
    }
  }
  return std::move(tally.outcome);
}

PruneOutcome prune_cache(const Path& root, const CacheUsage& usage, const PruneOutcome& plan) {
  Tally tally(usage);
  tally.outcome.in_use = plan.in_use;
  Leases leases(root / cache_layout::leases);
  for (const Removal& removal : plan.removed) {
    throw_if_interrupted();
    const CacheItem& item = *removal.item;
    if (!leases.try_seize(item.lease)) {
      tally.outcome.in_use.push_back(removal);
      continue;
    }
    const Path trash = cache_layout::move_to_trash(root, item.path);
    if (stamp_of(item.path)) {
      fail(ErrorKind::failure, "cannot remove {}: its directory is not writable",
           item.path.string());
    }
    leases.release(item.lease);
    discard(trash);
    tally.remove(removal);
  }
  for (const CacheItem& item : usage.items) {
    if (item.kind == Kind::object && !tally.is_held(item)) {
      discard(item.path);
    }
  }
  return std::move(tally.outcome);
}

}  // namespace tfget::inline cache
