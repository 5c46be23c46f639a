#include "client/prefix/prefix_writer.hpp"

#include "client/env/damage.hpp"
#include "client/prefix/assemble.hpp"
#include "client/prefix/library_smoke.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline prefix {

void PrefixWriter::apply(Transaction& transaction, Plans& plans, const Policy& policy) {
  PrefixChange change{.overwrite = m_overwrite, .link_mode = m_options->link_mode};
  for (Plan& plan : plans) {
    if (!library_step(plan).is_kept()) {
      extend(change.incoming, assemble(plan, policy, m_place, *m_before));
    }
  }
  if (!change.incoming.empty()) {
    apply_change(change, *m_before, transaction, *m_reporter);
  }
  m_after = Prefix(m_before->root());
}

std::optional<Installed> PrefixWriter::find(const std::string& name) const {
  const Installed* held = m_after.library_for(name);
  std::optional<Installed> library = held != nullptr ? std::optional(*held) : std::nullopt;
  if (library) {
    m_options->history.apply(*library);
  }
  return library;
}

bool PrefixWriter::is_as_tested(const Installed& package) const {
  return check_files(m_after.expected_files(*m_after.library_for(package.metadata.name))).empty();
}

SmokeResults PrefixWriter::test(const std::vector<const Installed*>& packages) {
  return mapped(packages, [&](const Installed* package) {
    return std::optional(
        smoke_test_library({*package, m_after.library_for(package->metadata.name)->placement},
                           m_after, *m_local, m_options->hosts_described, *m_reporter));
  });
}

}  // namespace tfget::inline prefix
