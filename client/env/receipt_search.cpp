#include "client/env/receipt_search.hpp"

#include <algorithm>

#include "client/env/layout.hpp"
#include "client/env/receipt.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline env {
namespace {

/// As in local/lib/python3.11/dist-packages.
constexpr int deepest_packages = 4;

bool holds_packages(std::string_view name) {
  return name.ends_with("-packages") || name.ends_with("tfget-receipts");
}

bool leads_to_packages(std::string_view name) {
  return name == "local" || name == "lib" || name == "lib64" || name == "tfget-python" ||
         name.starts_with("python") || name.starts_with("pypy");
}

void add_server(const Path& path, std::vector<RegistryAddress>& servers) {
  try {
    const Receipt receipt = Receipt::read(path);
    const Url url = Url::parse(receipt.location);
    const auto is_same = [&](const RegistryAddress& known) {
      return known.url.str() == url.str() && known.from_lock == receipt.from_lock;
    };
    if (receipt.signature && !url.is_file() && std::ranges::none_of(servers, is_same)) {
      servers.push_back({.name = url.shown(),
                         .url = url,
                         .roots = {receipt.signature->root},
                         .from_lock = receipt.from_lock});
    }
  } catch (const Error&) {
    return;  // `verify` reports it, and asks no server about it.
  }
}

void search_receipts(const Path& folder, int depth, std::vector<RegistryAddress>& servers) {
  const bool is_of_packages = depth > 0 && holds_packages(folder.filename().string());
  for (const Path& entry : list_readable(folder)) {
    const std::string name = lower(entry.filename().string());
    if (is_of_packages && is_file(entry / receipt_name)) {
      add_server(entry / receipt_name, servers);
    } else if (!is_of_packages && depth < deepest_packages && is_folder(entry) &&
               (holds_packages(name) || leads_to_packages(name))) {
      search_receipts(entry, depth + 1, servers);
    }
  }
}

}  // namespace

std::vector<RegistryAddress> servers_in_receipts(const Path& root) {
  std::vector<RegistryAddress> servers;
  search_receipts(root, 0, servers);
  return servers;
}

}  // namespace tfget::inline env
