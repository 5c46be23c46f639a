#include "client/cli/commands.hpp"
#include "client/publish/write_target.hpp"
#include "registry/choose/report.hpp"
#include "registry/publish/registry.hpp"

namespace tfget::inline cli {
namespace {

struct YankOptions {
  std::string sha256;
  std::string reason;
  std::string state;
  bool undo = false;
};

Report yank(const Config& config, const YankOptions& options) {
  if (!options.undo && trim(options.reason).empty()) {
    fail(ErrorKind::usage, "give either --reason TEXT, which readers will see, or --undo");
  }
  const std::string hex = parse_digest_prefix(options.sha256);
  const WriteTarget target = WriteTarget::of(config);
  Json answer;
  if (target.url.is_file()) {
    const auto reason = options.undo ? std::nullopt : std::optional(options.reason);
    answer = yank_json(Registry::open(target.url.file_path(), options.state)
                           .yank(hex, reason, current_time(), options.undo ? options.reason : ""),
                       reason);
  } else {
    Fetcher fetcher = config.fetcher();
    answer = target.api(config, fetcher)
                 .post(fmt::format("builds/{}/{}", hex, options.undo ? "unyank" : "yank"),
                       Json::object({{"reason", options.reason}}));
  }
  const JsonView json = answer.view();
  return {answer,
          {fmt::format("{} {} {} {} ({})", options.undo ? "restored" : "yanked", json["name"].str(),
                       json["version"].str(), json["tag"].str(),
                       json["sha256"].as<Digest>().short_hex())}};
}

}  // namespace

void add_yank_command(Subcommand& top) {
  const auto options = std::make_shared<YankOptions>();
  top.command("yank", "Stop a build from being chosen", yank, options)
      .value("SHA256", options->sha256, "", "Its digest, or the start of that", required)
      .value("--reason", options->reason, "TEXT",
             "What readers are told; with --undo, what the audit log is")
      .value("--state", options->state, "DIR", "The registry's state folder, if it has been moved")
      .flag("--undo", options->undo, "Take a yank back");
}

}  // namespace tfget::inline cli
