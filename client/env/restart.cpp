#include "client/env/restart.hpp"

#include "client/env/damage.hpp"
#include "schema/base/boot.hpp"

namespace tfget::inline env {
namespace {

/// In place of a boot id, which it never equals.
constexpr std::string_view damaged_mark = "damaged";

void warn_of(const Installed& package, const std::vector<Damage>& damage, Reporter& reporter) {
  reporter.warn(
      fmt::format("{} has {} that a power cut or an edit has damaged, such as {}; `tfget verify "
                  "--repair` repairs it",
                  package.title(), count_of(damage.size(), "file"), damage.front().path.string()));
}

}  // namespace

bool is_doubtful(const Receipt& receipt) {
  return !receipt.boot.empty() && receipt.boot != boot_id();
}

bool was_found_damaged(const Receipt& receipt) {
  return receipt.boot == damaged_mark;
}

bool check_after_restart(const Environment& environment,
                         const std::function<void(const Installed&)>& save, Reporter& reporter) {
  std::vector<Installed> checked;
  for (const Installed& package : environment.installed()) {
    if (!package.receipt || !is_doubtful(*package.receipt)) {
      continue;
    }
    std::size_t files = 0;
    const std::vector<Damage> damage = find_damage(package, environment, files);
    if (!damage.empty()) {
      warn_of(package, damage, reporter);
    }
    if (const auto found = damage.empty() ? "" : damaged_mark; package.receipt->boot != found) {
      checked.emplace_back(package).receipt.value().boot = found;
    }
  }
  if (!checked.empty()) {
    // What was just read may have come from memory, as it does after a repair.
    sync_file_system(environment.layout().root());
  }
  std::ranges::for_each(checked, save);
  return !checked.empty();
}

}  // namespace tfget::inline env
