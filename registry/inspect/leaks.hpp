#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model/build.hpp"

namespace tfget::inline inspect {

/// Finds paths under home folders in one file as its bytes pass: `/home/NAME`, `/Users/NAME` and
/// `C:\Users\NAME`. Prose is full of made-up ones, so these are passed over: manuals, headers
/// other than a build's configuration, Python's comments and docstrings, the sources of tests, and
/// names such as `user`.
class LeakScanner {
 public:
  explicit LeakScanner(std::string file);
  void update(std::string_view bytes);
  /// One for each user.
  std::vector<Leak> finish();

 private:
  /// Takes the marks that begin in [begin, end) of `text`.
  void scan(std::string_view text, std::size_t begin, std::size_t end);

  std::string m_file;
  bool m_prose;
  bool m_python;
  /// The bytes whose context has not all arrived, after `m_done` that are kept to look back on.
  std::string m_held;
  std::size_t m_done = 0;
  std::map<std::string, Leak> m_found;
};

/// Joins the leaks of many files into a short list with one for each user, the most frequent
/// first. The result does not depend on their order.
std::vector<Leak> merge_leaks(const std::vector<Leak>& leaks);

/// `text` with each home folder's name replaced by `USER`.
std::string without_user_names(std::string_view text);

}  // namespace tfget::inline inspect
