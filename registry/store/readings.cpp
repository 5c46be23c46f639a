#include "registry/store/readings.hpp"

namespace tfget::inline store {

void ReadingStore::put(const Digest& sha256, const Build& build) {
  m_database->run(
      "INSERT INTO readings VALUES (?, ?, ?) ON CONFLICT (sha256) DO UPDATE SET build = "
      "excluded.build",
      {sha256.hex(), build.name, build.to_json().dump()});
}

Readings ReadingStore::of(const std::string& project) {
  Readings readings;
  for (const SqlRow& row :
       m_database->run("SELECT sha256, build FROM readings WHERE project = ?", {project})) {
    const Json build = Json::parse(row.text(1), "a reading in the catalogue", ErrorKind::failure);
    readings[Digest::parse(row.text(0))] =
        std::make_shared<const Build>(Build::from_json(build.view()));
  }
  return readings;
}

}  // namespace tfget::inline store
