#include "registry/server/simple/shim_wheel.hpp"

#include "schema/archive/inflate.hpp"
#include "schema/archive/record.hpp"
#include "schema/base/bytes.hpp"
#include "schema/base/digest.hpp"

namespace tfget::inline server {
namespace {

using Members = std::vector<std::pair<std::string, std::string>>;

/// Not compressed, and dated 1 January 1980.
std::string stored_zip(const Members& members) {
  constexpr std::uint64_t zip_version = 20;
  constexpr std::uint64_t made_on_unix = 0x0300 + zip_version;
  constexpr std::uint64_t first_day = 0x21;
  constexpr std::uint64_t plain_file = 0100644;
  std::string body;
  std::string directory;
  for (const auto& [path, bytes] : members) {
    const std::string header =
        to_little_endian(2, {zip_version, 0, 0, 0, first_day}) +
        to_little_endian(4, {update_crc32(0, bytes), bytes.size(), bytes.size()}) +
        to_little_endian(2, {path.size(), 0});
    directory += fmt::format(
        "PK\x01\x02{}{}{}{}", to_little_endian(2, {made_on_unix}), header,
        to_little_endian(2, {0, 0, 0, 0, plain_file}) + to_little_endian(4, {body.size()}), path);
    body += fmt::format("PK\x03\x04{}{}{}", header, path, bytes);
  }
  return body + directory + "PK\x05\x06" +
         to_little_endian(2, {0, 0, members.size(), members.size()}) +
         to_little_endian(4, {directory.size(), body.size()}) + to_little_endian(2, {0});
}

}  // namespace

ShimWheel::ShimWheel(const std::string& project, const Build& build)
    : metadata(fmt::format("Metadata-Version: 2.1\nName: {0}\nVersion: {1}\n"
                           "Summary: Stands for the build that is named {2}\n"
                           "Requires-Dist: {2}==={1}\n",
                           project, build.version.str(), build.name)) {
  const std::string info =
      fmt::format("{}-{}.dist-info/", replace_all(project, "-", "_"), build.version.str());
  Members members{{info + "METADATA", metadata},
                  {info + "WHEEL",
                   "Wheel-Version: 1.0\nGenerator: tfget\nRoot-Is-Purelib: true\n"
                   "Tag: py2-none-any\nTag: py3-none-any\n"}};
  std::string record;
  for (const auto& [path, bytes] : members) {
    record += fmt::format("{},{},{}\n", path, record_hash(Digest::of(bytes)), bytes.size());
  }
  members.emplace_back(info + "RECORD", record + info + "RECORD,,\n");
  wheel = stored_zip(members);
}

}  // namespace tfget::inline server
