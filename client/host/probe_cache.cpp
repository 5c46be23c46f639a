#include "client/host/probe_cache.hpp"

#include <set>

#include "schema/base/boot.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/base/text.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline host {
namespace {

/// A file's time is coarse, so one that has just changed may change again without showing it.
constexpr Time settling_seconds = 2;

struct State {
  std::string digest;
  Time newest = 0;
};

/// It covers the answer too, so that a damaged one is not believed.
State state_of(const Strings& paths, const Json& answer) {
  Sha256 hash;
  hash.update(answer.dump());
  hash.update(
      fmt::format("{} {}\n", boot_id(), stamp_of(own_executable()).value_or(FileStamp()).mtime_ns));
  State state;
  for (const std::string& path : paths) {
    const FileStamp stamp = stamp_of(path, Links::followed).value_or(FileStamp());
    hash.update(fmt::format("{} {} {}\n", stamp.inode, stamp.size, stamp.mtime_ns));
    state.newest = std::max(state.newest, stamp.mtime_ns / 1'000'000'000);
  }
  state.digest = hash.finish().hex();
  return state;
}

}  // namespace

Path ProbeCache::path_for(const std::string& question) const {
  return m_folder / (Digest::of(question).short_hex() + ".json");
}

std::optional<Json> ProbeCache::recall(const std::string& question) const {
  try {
    if (!m_folder.empty() && is_file(path_for(question))) {
      const Json document = read_json(path_for(question));
      const JsonView json = document.view();
      if (Json answer = json["answer"].copy();
          json["question"].str() == question &&
          json["state"].str() == state_of(json["rests_on"].strings(), answer).digest) {
        return answer;
      }
    }
  } catch (const Error&) {
    throw_if_interrupted();
  }
  return std::nullopt;
}

void ProbeCache::keep(const std::string& question, const Json& answer,
                      const std::vector<Path>& rests_on) const {
  if (m_folder.empty()) {
    return;
  }
  const auto paths = to_set(mapped(rests_on, [](const Path& path) { return path.string(); }));
  try {
    if (const State state = state_of({paths.begin(), paths.end()}, answer);
        state.newest + settling_seconds < current_time()) {
      const Json json = Json::object({{"question", question},
                                      {"state", state.digest},
                                      {"rests_on", paths},
                                      {"answer", answer}});
      write_file(path_for(question), json.dump(), FileMode::plain, Durability::casual);
    }
  } catch (const Error&) {
    throw_if_interrupted();
  }
}

}  // namespace tfget::inline host
