#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "registry/inspect/isa/code_map.hpp"
#include "registry/inspect/isa/decoder.hpp"

namespace tfget::inline inspect {

enum class Use : std::uint8_t { call, call_through, read, write, address };

/// An address that a function names. A jump out of the function counts as a call.
struct Reference {
  std::uint64_t target = 0;
  Use use = Use::call;
  /// No branch leads from the function's start to its end around it.
  bool certain = false;
  /// For a call, the constant last put in the register of the first argument.
  std::optional<std::int32_t> argument;
};

struct Function {
  std::uint64_t address = 0;
  std::uint64_t end = 0;
  bool listed = false;
  bool valid = true;  ///< Otherwise it is probably data, and the rest says nothing.
  Sets sets = 0;
  Sets certain_sets = 0;  ///< Those that no branch leads around.
  std::uint32_t set_instructions = 0;
  std::uint32_t calls = 0;
  Traits traits = 0;
  std::vector<Reference> references;

  bool has(Traits any) const { return (traits & any) != 0; }
  /// Enough to recognise a function by, where following each one costs a read.
  std::span<const Reference> first_references() const {
    return {references.data(), std::min<std::size_t>(references.size(), 256)};
  }
};

/// A module's code, decoded on demand. Safe from several threads.
class Code {
 public:
  Code(const ByteSource& source, const Binary& binary)
      : m_source(source), m_binary(binary), m_map(source, binary) {}

  const ByteSource& source() const { return m_source; }
  const Binary& binary() const { return m_binary; }
  const CodeMap& map() const { return m_map; }

  /// With `counts`, a listed function may give only its sets, its traits and whether it calls.
  enum class Detail { counts, references };
  /// Decodes neighbouring ranges of one segment. One that is not listed is split into functions
  /// wherever control cannot flow on.
  void for_each_function(std::span<const CodeRange> ranges, Detail detail,
                         const std::function<void(Function&)>& visit) const;
  /// What runs from `address` on, with its references; not valid if that is not code.
  Function function_at(std::uint64_t address) const;
  /// The slot that a stub at `address` jumps through, as those of a PLT do.
  std::optional<std::uint64_t> stub_slot(std::uint64_t address) const;

  /// Whether a function takes the address of a text with any of `parts` near its start.
  bool uses_text(const Function& function, std::initializer_list<std::string_view> parts) const;

 private:
  std::string read(std::uint64_t address, std::uint64_t size) const;

  const ByteSource& m_source;
  const Binary& m_binary;
  CodeMap m_map;
};

}  // namespace tfget::inline inspect
