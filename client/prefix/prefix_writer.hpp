#pragma once

#include "client/install/installer.hpp"
#include "client/prefix/bindings.hpp"
#include "client/prefix/change.hpp"

namespace tfget::inline prefix {

class PrefixWriter final : public TargetWriter {
 public:
  /// `local` is this machine.
  PrefixWriter(const Prefix& before, LibraryPlace place, Overwrite overwrite, const Host& local,
               const InstallOptions& options, Reporter& reporter)
      : m_before(&before),
        m_after(before),
        m_place(std::move(place)),
        m_overwrite(overwrite),
        m_local(&local),
        m_options(&options),
        m_reporter(&reporter) {}

  void apply(Transaction& transaction, Plans& plans, const Policy& policy) override;
  std::optional<Installed> find(const std::string& name) const override;
  bool is_as_tested(const Installed& package) const override;
  const Host& host() override { return *m_local; }
  SmokeResults test(const std::vector<const Installed*>& packages) override;

 private:
  const Prefix* m_before;
  Prefix m_after;
  LibraryPlace m_place;
  Overwrite m_overwrite;
  const Host* m_local;
  const InstallOptions* m_options;
  Reporter* m_reporter;
};

}  // namespace tfget::inline prefix
