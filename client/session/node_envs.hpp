#pragma once

#include "client/plan/plan.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline session {

/// One of the environments in a directory that has one for each kind of node.
struct NodeEnv {
  std::string directory;
  Strings hosts;
  /// Their `hardware_of`.
  std::set<std::string> hardware;
  /// What its compiled packages need of a machine, each with the device that it is for.
  std::vector<std::pair<Build, Device>> needs;

  static NodeEnv of(std::string directory, const std::vector<Host>& hosts, const Plan& plan);
};

bool has_node_envs(const Path& root);
/// Empty if it has none.
std::vector<NodeEnv> read_node_envs(const Path& root);
void write_node_envs(const Path& root, const std::vector<NodeEnv>& envs);

/// The best of those that would run on `host`: one that was made for a machine of its name or its
/// hardware, or else the one that makes the most of it. If none would, it is a no_fit Error.
const NodeEnv& env_for_node(const std::vector<NodeEnv>& envs, const Host& host, Reporter& reporter);

}  // namespace tfget::inline session
