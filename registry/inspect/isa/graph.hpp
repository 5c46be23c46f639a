#pragma once

#include <vector>

#include "registry/inspect/isa/linkage.hpp"

namespace tfget::inline inspect {

struct Edge {
  std::size_t to = 0;
  bool call = false;  ///< Otherwise its address is taken.
  bool certain = false;
};

/// A function, or a stretch of data from one address that something refers to up to the next.
struct Node {
  std::uint64_t address = 0;
  std::uint64_t end = 0;
  bool is_code = false;
  Sets sets = 0;
  Sets certain_sets = 0;
  /// It runs CPUID, is an ifunc resolver, or uses an import that tells of the CPU.
  bool asks_cpu = false;
  /// It is a Python module's definition, which is used whatever the CPU.
  bool defines_module = false;
  std::vector<Edge> edges;
  /// The variables that it may read and write.
  std::vector<AddressRange> reads;
  std::vector<AddressRange> writes;
};

/// What refers to what in a module that is small enough to hold in memory.
class Graph {
 public:
  /// The linkage must be whole.
  Graph(const Code& code, Linkage& linkage);

  const std::vector<Node>& nodes() const { return m_nodes; }
  std::optional<std::size_t> node_at(std::uint64_t address) const;

 private:
  void add_data(const std::vector<Function>& functions);
  void connect_data(Node& node);
  void connect_code(Node& node, Reference reference);
  void add_edge(Node& node, std::uint64_t target, bool call, bool certain) const;
  void note_variable(Node& node, std::uint64_t address, Use use) const;

  const Code& m_code;
  Linkage& m_linkage;
  std::vector<Node> m_nodes;  ///< By address.
};

}  // namespace tfget::inline inspect
