#include "schema/trust/pruned.hpp"

#include "schema/base/json.hpp"

namespace tfget::inline trust {

PrunedFiles parse_pruned(std::string_view bytes) {
  const Json document = Json::parse(bytes, "the list of pruned files", ErrorKind::integrity);
  document.view().expect_format(1);
  PrunedFiles files;
  for (const JsonView& file : document.view()["files"].items()) {
    files[file["sha256"].as<Digest>()] = {file["project"].str(), file["filename"].str(),
                                          file["origin"].as<Digest>(),
                                          file["yanked"].optional_str()};
  }
  return files;
}

std::string format_pruned(const PrunedFiles& files) {
  const auto file_json = [](const PrunedFiles::value_type& file) {
    const auto& [sha256, entry] = file;
    return Json::object({{"sha256", sha256.hex()},
                         {"project", entry.project},
                         {"filename", entry.filename},
                         {"origin", entry.sha256.hex()},
                         {"yanked", entry.yanked}});
  };
  return Json::object({{"format", 1}, {"files", Json::array(files, file_json)}}).dump();
}

}  // namespace tfget::inline trust
