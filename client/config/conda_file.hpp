#pragma once

// What a conda environment.yml asks for, in pip's terms. Pure.

#include "client/config/requirements_syntax.hpp"

namespace tfget::inline config {

struct CondaFile {
  /// Its conda packages that may be Python projects, as requirements.
  std::vector<LogicalLine> projects;
  std::vector<LogicalLine> pip_lines;
  /// Empty if any will do.
  std::string python;
  /// The packages that are not Python projects, apart from CUDA, which tfget sees to.
  Strings left_out;

  /// It reads YAML as conda writes it: lists of plain or quoted strings, one to a line.
  static CondaFile parse(std::string_view text);
};

}  // namespace tfget::inline config
