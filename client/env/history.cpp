#include "client/env/history.hpp"

#include "client/env/environment.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline env {
namespace {

/// With its time, so that a receipt which is written again starts afresh even if it says the same.
std::string identity_of_receipt(const Installed& package) {
  const Path path = package.info / receipt_name;
  return fmt::format("{} {}", digest_of(File::open(path)).hex(),
                     stamp_of(path).value_or(FileStamp()).mtime_ns);
}

}  // namespace

Path CheckHistory::path_for(const Installed& package) const {
  return m_folder / (Digest::of(package.info.string()).hex() + ".json");
}

void CheckHistory::apply(Installed& package) const {
  if (m_folder.empty() || !package.receipt || !is_file(path_for(package))) {
    return;
  }
  try {
    const Json document = read_json(path_for(package));
    const JsonView json = document.view();
    json.expect_format(1);
    if (json["receipt"].str() == identity_of_receipt(package)) {
      Json receipt = package.receipt->to_json();
      for (const auto& [key, value] : json["changes"].members()) {
        receipt.set(key, value.copy());
      }
      package.receipt = Receipt::from_json(receipt.view());
    }
  } catch (const Error&) {
    throw_if_interrupted();
  }
}

void CheckHistory::record(const Installed& package) const {
  if (m_folder.empty()) {
    return;
  }
  try {
    const Json stored = read_json(package.info / receipt_name, limits::metadata_file);
    const Json now = package.receipt.value().to_json();
    Json changes = Json::object();
    for (const auto& [key, value] : now.view().members()) {
      if (!(value.copy() == stored.view()[key].copy())) {
        changes.set(key, value.copy());
      }
    }
    const Json document = Json::object(
        {{"format", 1}, {"receipt", identity_of_receipt(package)}, {"changes", changes}});
    write_file(path_for(package), document.dump(), FileMode::plain, Durability::casual);
  } catch (const Error&) {
    throw_if_interrupted();
  }
}

}  // namespace tfget::inline env
