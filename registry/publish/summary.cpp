#include "registry/publish/summary.hpp"

#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline publish {
namespace {

Build without_detail(Build build) {
  build.evidence = std::vector<Evidence>();
  build.requires_dist = Strings();
  build.provides.clear();
  build.provided_versions.clear();
  build.imports = {};
  build.exports.reset();
  std::erase_if(build.libraries, [](const LibraryNeed& need) {
    return need.use == LibraryUse::optional ||
           ((need.system || !need.from_host()) && !LibraryName::parse(need.name).is_gpu());
  });
  build.libraries =
      mapped(build.libraries, [](const LibraryNeed& need) { return LibraryNeed{need.name}; });
  for (Backend& backend : build.backends) {
    backend.libraries.clear();
  }
  return build;
}

std::string build_tag_of(const Statement& statement) {
  return WheelName::try_parse(statement.filename).value_or(WheelName()).build;
}

Json parse_summary(std::string_view text) {
  return Json::parse(text, "a summary in the catalogue", ErrorKind::integrity);
}

BuildSummary read_summary(const Digest& sha256, const Listing& listing, std::string_view text) {
  const Json document = parse_summary(text);
  const JsonView json = document.view();
  return {sha256,
          Build::from_json(json),
          listing.published,
          listing.yanked.has_value(),
          listing.publisher,
          json["size"].size(),
          json["build_tag"].str_or()};
}

}  // namespace

BuildSummary BuildSummary::of(const Statement& statement, const Listing& listing) {
  return {statement.artifact.sha256, without_detail(statement.build),
          listing.published,         listing.yanked.has_value(),
          listing.publisher,         statement.artifact.size,
          build_tag_of(statement)};
}

std::uint64_t bytes_of(const Statement& statement) {
  return statement.artifact.size + statement.pack.value_or(BlobId()).size;
}

std::string summary_text(const Statement& statement) {
  const Json whole = without_detail(statement.build)
                         .to_json()
                         .set("build_tag", Json::or_null(build_tag_of(statement)));
  Json json = Json::object({{"size", statement.artifact.size}, {"bytes", bytes_of(statement)}});
  for (const auto& [key, value] : whole.view().members()) {
    if (!value.is_null() && !value.is_object() && (!value.is_array() || !value.items().empty())) {
      json.set(key, value.copy());
    }
  }
  return json.dump();
}

BuildSummary summary_in(const CatalogBuild& row) {
  return read_summary(row.sha256, row.listing, row.summary);
}

StoredSummary summarise(const std::string& project, const Digest& index,
                        const std::vector<CatalogBuild>& rows, const Revocations& revoked) {
  StoredSummary stored{project, 0, index.hex()};
  for (const CatalogBuild& row : rows) {
    const Json summary = parse_summary(row.summary);
    stored.bytes += summary.view()["bytes"].size();
    if (const Listing& listing = row.listing; !revoked.contains(listing.publisher)) {
      stored.builds +=
          fmt::format("{} {} {} {} {}\n", row.sha256.hex(), listing.published,
                      listing.yanked ? "yanked" : "live", listing.publisher, row.summary);
    }
  }
  return stored;
}

std::vector<BuildSummary> summaries_in(const StoredSummary& stored) {
  std::vector<BuildSummary> summaries;
  summaries.reserve(static_cast<std::size_t>(std::ranges::count(stored.builds, '\n')));
  for (std::string_view rest = stored.builds; !rest.empty();) {
    const auto next = [&](std::string_view end) {
      const auto [field, after] = cut(rest, end);
      rest = after;
      return field;
    };
    const Digest sha256 = Digest::parse(next(" "));
    Listing listing{.published = static_cast<Time>(parse_uint(next(" ")).value_or(0))};
    listing.yanked = next(" ") == "yanked" ? std::optional("") : std::nullopt;
    listing.publisher = next(" ");
    summaries.push_back(read_summary(sha256, listing, next("\n")));
  }
  return summaries;
}

}  // namespace tfget::inline publish
