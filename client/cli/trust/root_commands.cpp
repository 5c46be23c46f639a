#include "client/cli/admin/place.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/render.hpp"
#include "client/cli/trust/commands.hpp"
#include "registry/publish/key_files.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/rewrite.hpp"

namespace tfget::inline cli {
namespace {

struct RootOptions {
  RegistryPlace place;
  std::string file;
  Strings files;
  Strings keys;
  Strings added;
  Strings removed;
  std::string threshold;
  std::string days;
  bool online_keys = false;

  RootChange change(Time now) const {
    const int lifetime = whole_number("--days", days).value_or(Registry::root_lifetime_days);
    if (lifetime < 1 || lifetime > Registry::root_lifetime_days) {
      fail(ErrorKind::usage, "a root must last from 1 to {} days, not {}",
           Registry::root_lifetime_days, lifetime);
    }
    const auto id_of = [](const std::string& key) {
      return stamp_of(key) ? read_public_key(key).id() : parse_digest_prefix(key);
    };
    RootChange wanted{.threshold = whole_number("--threshold", threshold),
                      .expires = now + lifetime * one_day};
    wanted.added = mapped(added, read_public_key);
    wanted.removed = mapped(removed, id_of);
    return wanted;
  }
};

void declare_change(Subcommand& command, RootOptions& options) {
  command
      .values("--add-key", options.added, "FILE.pub",
              "Add this public key to the root keys; may repeat")
      .values("--remove-key", options.removed, "KEY",
              "Remove this root key, given as its .pub file or its id; may repeat")
      .value("--threshold", options.threshold, "N",
             "How many root keys must sign each new root; by default unchanged")
      .flag("--online-keys", options.online_keys,
            "Also replace the keys that sign everyday changes (TUF's targets, snapshot and "
            "timestamp keys)")
      .value("--days", options.days, "N",
             "How many days the new root stays valid; by default ten years");
}

std::string fingerprint_text(const RoleDocument& root) {
  return "sha256:" + root_fingerprint(root.bytes()).hex();
}

RootProposal read_proposal(const Path& path) {
  const Json json = read_json(path);
  return RootProposal::from_json(json.view());
}

Report proposal_report(const RootProposal& proposal, const std::string& file) {
  const auto tally_json = [](const RootProposal::Tally& tally) {
    return Json::object({{"signatures", tally.signers}, {"threshold", tally.threshold}});
  };
  const std::int64_t version = proposal.next().version();
  Report report{Json::object({{"file", file},
                              {"version", version},
                              {"follows", fingerprint_text(proposal.previous())},
                              {"changes", proposal.changes()},
                              {"present_keys", tally_json(proposal.by_previous_keys())},
                              {"next_keys", tally_json(proposal.by_next_keys())},
                              {"complete", proposal.is_complete()}}),
                {fmt::format("{} proposes root {}, to follow {}", file, version,
                             fingerprint_text(proposal.previous()))}};
  append(report.lines, proposal.changes(), "  ");
  append(report.lines, {proposal.progress(),
                        proposal.is_complete()
                            ? fmt::format("at the registry, run: tfget registry root apply DIR {}",
                                          shell_quote(file))
                            : fmt::format("each holder runs: tfget registry root sign {} --key KEY",
                                          shell_quote(file))});
  return report;
}

Report root_report(Registry& registry) {
  const RoleDocument root = registry.root();
  const std::string reader = reader_command(registry.folder(), root_fingerprint(root.bytes()));
  Json roles = Json::object();
  std::vector<Strings> rows{{"ROLE", "THRESHOLD", "KEY"}};
  for (const char* role : {"root", "targets", "snapshot", "timestamp"}) {
    const Authority authority = root.authority_of(role);
    roles.set(role,
              Json::object({{"threshold", authority.threshold()}, {"keys", authority.key_ids()}}));
    for (const auto& id : authority.key_ids()) {
      rows.push_back({role, std::to_string(authority.threshold()), id});
    }
  }
  Report report{Json::object({{"version", root.version()},
                              {"root", fingerprint_text(root)},
                              {"expires", format_time(root.expires())},
                              {"roles", roles},
                              {"reader_command", reader}}),
                {fmt::format("root {} is in force, and expires at {}", root.version(),
                             format_time(root.expires()))}};
  append(report.lines, table(rows), "  ");
  append(report.lines, {"readers who pinned an earlier root follow to this one; a new reader runs:",
                        "  " + reader});
  return report;
}

Report show(const Config& /*config*/, const RootOptions& options) {
  if (is_file(options.place.folder)) {
    return proposal_report(read_proposal(options.place.folder), options.place.folder);
  }
  Registry registry = options.place.open();
  return root_report(registry);
}

Report propose(const Config& /*config*/, const RootOptions& options) {
  if (stamp_of(options.file)) {
    throw Error(ErrorKind::usage, options.file + " exists, and is not overwritten",
                "choose another name");
  }
  const Time now = current_time();
  const RootProposal proposal =
      options.place.open().propose_root(options.change(now), options.online_keys, now);
  write_file(options.file, proposal.to_json().pretty());
  return proposal_report(proposal, options.file);
}

Report sign(const Config& /*config*/, const RootOptions& options) {
  RootProposal proposal = read_proposal(options.file);
  for (const auto& key : options.keys) {
    proposal.sign(read_private_key(key));
  }
  Report report = proposal_report(proposal, options.file);
  rewrite_file(options.file, proposal.to_json().pretty());
  return report;
}

Report apply(const Config& /*config*/, const RootOptions& options) {
  RootProposal proposal = read_proposal(options.files.front());
  for (const auto& file : options.files) {
    proposal.merge(read_proposal(file));
  }
  Registry registry = options.place.open();
  registry.apply_root(proposal, current_time());
  return root_report(registry);
}

Report rotate(const Config& /*config*/, const RootOptions& options) {
  Registry registry = options.place.open();
  const Path first_key = registry.state_folder() / "keys/root";
  if (options.keys.empty() && !is_file(first_key)) {
    throw Error(ErrorKind::usage,
                "no root key was given, and there is none in " + first_key.string(),
                "add --key FILE; for keys on other machines, use `tfget registry root propose`");
  }
  const auto keys =
      mapped(options.keys.empty() ? Strings{first_key.string()} : options.keys, read_private_key);
  const Time now = current_time();
  RootProposal proposal = registry.propose_root(options.change(now), options.online_keys, now);
  for (const PrivateKey& key : keys) {
    proposal.sign(key);
  }
  registry.apply_root(proposal, now);
  return root_report(registry);
}

}  // namespace

void add_root_commands(Subcommand& registry) {
  const auto options = std::make_shared<RootOptions>();
  Subcommand root = registry.group(
      "root", "Manage a registry's root, the signed file that lists its signing keys");
  root.command("show", "Show the current root, or a proposed one if its file is given as DIR", show,
               options)
      .with(options->place);
  root.command("rotate", "Replace the root in one step, with root keys that are on this machine",
               rotate, options)
      .with(options->place)
      .with(declare_change, *options)
      .values("--key", options->keys, "FILE",
              "A current or new private root key to sign with; may repeat; by default keys/root in "
              "the --state directory");
  root.command("propose",
               "Write a proposed root to a file, to be signed with keys that are kept elsewhere",
               propose, options)
      .with(options->place)
      .value("FILE", options->file, "", "Where to write the proposed root", required)
      .with(declare_change, *options);
  root.command("sign", "Sign a proposed root, which needs neither the registry nor a network", sign,
               options)
      .value("FILE", options->file, "", "The file that `tfget registry root propose` wrote",
             required)
      .values("--key", options->keys, "FILE", "A private root key to sign with; may repeat",
              required);
  root.command("apply", "Make a signed proposal the registry's root", apply, options)
      .with(options->place)
      .values("FILE", options->files, "",
              "The signed proposal, or several copies of it that were signed separately", required);
}

}  // namespace tfget::inline cli
