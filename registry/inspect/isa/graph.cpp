#include "registry/inspect/isa/graph.hpp"

#include "schema/base/ranges.hpp"

namespace tfget::inline inspect {
namespace {

/// How far from an address that it takes a function is assumed to read or write.
constexpr std::uint64_t field_reach = 24;

/// PF_SSE3_INSTRUCTIONS_AVAILABLE, and those from PF_SSSE3_INSTRUCTIONS_AVAILABLE on.
bool is_instruction_feature(std::optional<std::int32_t> feature) {
  return feature && (*feature == 13 || *feature >= 36);
}

/// std::random_device, which many libraries hold a copy of, asks only about RDRAND.
bool asks_cpu(const Code& code, const Function& function) {
  return function.has(trait::asks_cpu) &&
         !code.uses_text(function, {"random_device", "/dev/urandom"});
}

}  // namespace

Graph::Graph(const Code& code, Linkage& linkage) : m_code(code), m_linkage(linkage) {
  std::vector<Function> functions;
  for (const auto& batch : code.map().batches()) {
    code.for_each_function(batch.ranges, Code::Detail::references, [&](Function& function) {
      if (function.valid) {
        m_nodes.push_back({function.address, function.end, true, function.sets,
                           function.certain_sets, asks_cpu(code, function)});
        functions.push_back(std::move(function));
      }
    });
  }
  add_data(functions);
  std::ranges::sort(m_nodes, {}, &Node::address);

  for (const Function& function : functions) {
    if (const auto index = node_at(function.address)) {
      for (const Reference& reference : function.references) {
        connect_code(m_nodes[*index], reference);
      }
    }
  }
  for (Node& node : m_nodes) {
    if (!node.is_code) {
      connect_data(node);
    }
  }
  const auto mark_resolver = [&](std::uint64_t address) {
    if (const auto index = node_at(address)) {
      m_nodes[*index].asks_cpu = true;
    }
  };
  for (const Pointer& pointer : linkage.pointers()) {
    if (pointer.kind == Pointer::Kind::resolver) {
      mark_resolver(pointer.value);
    }
  }
  for (const Export& symbol : linkage.exports()) {
    if (symbol.resolver) {
      mark_resolver(symbol.address);
    }
  }
}

std::optional<std::size_t> Graph::node_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(m_nodes, address, {}, &Node::address);
  if (after == m_nodes.begin() || address >= std::prev(after)->end) {
    return std::nullopt;
  }
  return after - m_nodes.begin() - 1;
}

void Graph::add_data(const std::vector<Function>& functions) {
  const Binary& binary = m_code.binary();
  auto starts = mapped(binary.sections, &Section::address);
  for (const Pointer& pointer : m_linkage.pointers()) {
    starts.push_back(pointer.value);
  }
  for (const Export& symbol : m_linkage.exports()) {
    starts.push_back(symbol.address);
  }
  for (const Function& function : functions) {
    for (const Reference& reference : function.references) {
      if (reference.use == Use::address) {
        starts.push_back(reference.target);
      }
    }
  }
  std::ranges::sort(starts);
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  const auto& pointers = m_linkage.pointers();
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Section* segment = binary.segment_at(starts[i]);
    if (segment == nullptr || m_code.map().range_at(starts[i]) != nullptr) {
      continue;
    }
    const auto last = segment->address + segment->size;
    const auto end = i + 1 < starts.size() ? std::min(starts[i + 1], last) : last;
    const auto first = std::ranges::lower_bound(pointers, starts[i], {}, &Pointer::slot);
    if (first != pointers.end() && first->slot < end) {
      m_nodes.push_back({starts[i], end});
    }
  }
}

void Graph::connect_data(Node& node) {
  const auto& pointers = m_linkage.pointers();
  auto pointer = std::ranges::lower_bound(pointers, node.address, {}, &Pointer::slot);
  // A PyModuleDef has five words without a pointer, and then its name.
  node.defines_module = pointer->slot - node.address == 5U * m_code.binary().bits / 8;
  for (; pointer != pointers.end() && pointer->slot < node.end; ++pointer) {
    if (pointer->kind == Pointer::Kind::address && !pointer->fixed) {
      add_edge(node, pointer->value, false, false);
    }
  }
}

void Graph::connect_code(Node& node, Reference reference) {
  if (reference.use == Use::call) {
    const auto slot = m_code.stub_slot(reference.target);
    if (!slot) {
      add_edge(node, reference.target, true, reference.certain);
      return;
    }
    reference.target = *slot;
    reference.use = Use::call_through;
  }
  note_variable(node, reference.target, reference.use);
  if (reference.use == Use::address) {
    add_edge(node, reference.target, false, false);
    return;
  }
  const auto pointer = m_linkage.pointer_at(reference.target);
  if (!pointer || reference.use == Use::write) {
    return;
  }
  node.asks_cpu |= pointer->kind == Pointer::Kind::cpu_import ||
                   (pointer->kind == Pointer::Kind::feature_import &&
                    is_instruction_feature(reference.argument));
  if (pointer->kind == Pointer::Kind::address) {
    const bool call = reference.use == Use::call_through;
    add_edge(node, pointer->value, call, call && reference.certain && pointer->fixed);
    note_variable(node, pointer->value, Use::address);
  }
}

void Graph::add_edge(Node& node, std::uint64_t target, bool call, bool certain) const {
  if (const auto index = node_at(target)) {
    node.edges.push_back({*index, call, certain && m_nodes[*index].address == target});
  }
}

void Graph::note_variable(Node& node, std::uint64_t address, Use use) const {
  // Zeroed variables are in no part of the file.
  const Section* segment = m_code.binary().segment_at(address);
  if (segment != nullptr && !segment->writable) {
    return;
  }
  const AddressRange range{address, use == Use::address ? field_reach : 4};
  if (use != Use::write) {
    node.reads.push_back(range);
  }
  if (use == Use::write || use == Use::address) {
    node.writes.push_back(range);
  }
}

}  // namespace tfget::inline inspect
