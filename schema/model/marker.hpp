#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schema/base/text.hpp"

namespace tfget::inline model {

/// The values of marker variables, such as `python_version`. One that is absent reads as "".
using MarkerEnvironment = std::map<std::string, std::string, std::less<>>;

/// A PEP 508 environment marker.
class Marker {
 public:
  static Marker parse(std::string_view text);

  bool holds(const MarkerEnvironment& environment, std::string_view extra = {}) const;
  /// The extras that it compares `extra` with, in normal form.
  Strings extras() const { return m_root.extras(); }
  const std::string& str() const { return m_text; }

 private:
  struct Operand {
    std::string text;
    bool variable = false;
  };
  /// A comparison, or "and" or "or" over `children`.
  struct Node {
    std::string operation;
    Operand left;
    Operand right;
    std::vector<Node> children;

    bool holds(const MarkerEnvironment& environment, std::string_view extra) const;
    Strings extras() const;
  };
  class Parser;

  Node m_root;
  std::string m_text;
};

}  // namespace tfget::inline model
