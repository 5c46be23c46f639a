// tfget's TUF updater behind the command line that the tuf-conformance suite drives:
//
//   tuf-client --metadata-dir DIR init ROOT
//   tuf-client --metadata-dir DIR --metadata-url URL refresh
//   tuf-client --metadata-dir DIR --metadata-url URL --target-name NAME...
//              --target-base-url URL --target-dir DIR download
//
// It exits with 0, or with 1 after any failure.

#include <algorithm>
#include <array>
#include <cstdio>

#include "registry/read/trust_store.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

constexpr std::array<std::string_view, 5> option_names{
    "--metadata-dir", "--metadata-url", "--target-name", "--target-base-url", "--target-dir"};

class Arguments {
 public:
  explicit Arguments(const Strings& given) {
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (!given[i].starts_with("--")) {
        m_words.push_back(given[i]);
      } else if (!includes(option_names, given[i]) || i + 1 == given.size()) {
        fail(ErrorKind::usage, "the options are {}, each with a value", join(option_names, ", "));
      } else {
        m_options[given[i]].push_back(given[i + 1]);
        ++i;
      }
    }
  }

  const Strings& words() const { return m_words; }
  const std::string& last(const std::string& option) const { return all(option).back(); }
  const Strings& all(const std::string& option) const {
    if (!m_options.contains(option)) {
      fail(ErrorKind::usage, "{} is required", option);
    }
    return m_options.at(option);
  }

 private:
  Strings m_words;
  std::map<std::string, Strings> m_options;
};

void download(Updater& updater, Fetcher& fetcher, const Arguments& arguments,
              const std::string& name) {
  const auto facts = updater.find(name);
  if (!facts) {
    fail(ErrorKind::failure, "no role lists {}", quoted_input(name));
  }
  const Path path = Path(arguments.last("--target-dir")) / percent_encode(name);
  if (is_file(path) && facts->match(read_file(path, limits::artifact))) {
    return;
  }
  const std::string file = updater.file_of(name, *facts);
  const auto document =
      fetcher.fetch(url_under(Url::from_location(arguments.last("--target-base-url")), file),
                    std::min(facts->length.value(), limits::artifact));
  if (!document) {
    throw signed_but_missing(file);
  }
  if (!facts->match(document->bytes)) {
    fail(ErrorKind::integrity, "{} does not match its signed length and hashes", file);
  }
  write_file(path, document->bytes);
}

void run(const Arguments& arguments) {
  const Strings& words = arguments.words();
  const bool is_init = words.size() == 2 && words[0] == "init";
  if (!is_init && words != Strings{"refresh"} && words != Strings{"download"}) {
    fail(ErrorKind::usage, "the commands are `init ROOT`, `refresh` and `download`");
  }
  const Path memory = arguments.last("--metadata-dir");
  if (is_init) {
    return write_file(memory / "root.json", read_file(words[1], limits::tuf_root));
  }
  Reporter silent;
  Fetcher fetcher({}, silent);
  FetchedMetadata places(fetcher, Url::from_location(arguments.last("--metadata-url")), memory);
  Updater updater(read_file(memory / "root.json", limits::tuf_root), {current_time()}, places,
                  Updater::Reuse::if_current);
  for (const auto& name : words[0] == "download" ? arguments.all("--target-name") : Strings()) {
    download(updater, fetcher, arguments, name);
  }
}

}  // namespace
}  // namespace tfget::inline cli

int main(int argc, char** argv) try {
  try {
    tfget::run(tfget::Arguments({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", tfget::printable(error.what()));
    return 1;
  }
} catch (...) {
  return 1;
}
