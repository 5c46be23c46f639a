#pragma once

#include "schema/base/files.hpp"
#include "schema/base/reporter.hpp"
#include "schema/model/host.hpp"

namespace tfget::inline session {

/// One of the environments in a directory that has one for each kind of node.
struct NodeEnv {
  std::string directory;
  Strings hosts;
  /// Their `hardware_of`.
  std::set<std::string> hardware;

  static NodeEnv of(std::string directory, const std::vector<Host>& hosts);
};

bool has_node_envs(const Path& root);
/// Empty if it has none.
std::vector<NodeEnv> read_node_envs(const Path& root);
void write_node_envs(const Path& root, const std::vector<NodeEnv>& envs);

/// The best of those whose packages, by their receipts, would run on `host`: one that was made for
/// a machine of its name, or else the one that makes the most of it. If none would, it is a no_fit
/// Error.
Path env_for_node(const Path& root, const Host& host, Reporter& reporter);

}  // namespace tfget::inline session
