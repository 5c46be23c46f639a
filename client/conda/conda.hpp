#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/conda/answers.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline conda {

/// The user's micromamba, mamba or conda, asked only what its channels hold and what goes with
/// what. It installs and downloads no package. Answers are kept for the run, a failure is an
/// `unreachable` Error, and all of it is safe from several threads.
class Conda {
 public:
  /// The one in TFGET_CONDA, or else, unless `no_index`, the first that is found. Null if there is
  /// none.
  static std::unique_ptr<Conda> find(bool no_index, Reporter& reporter);
  Conda(Path program, Reporter& reporter) : m_program(std::move(program)), m_reporter(&reporter) {}

  /// "micromamba".
  std::string name() const { return m_program.filename().string(); }

  /// Every build of a package for the host's platform, the newest first.
  std::vector<CondaPackage> search(const std::string& package, const Host& host);
  /// The packages of a new environment for `specs`, such as "python=3.6". If there is no such
  /// environment, a `no_fit` Error has the solver's reasons as its details.
  std::vector<CondaPackage> solve(const Strings& specs, const Host& host);
  /// The channels that the user wrote with a password or a token.
  const std::vector<Url>& secret_channels();

 private:
  struct Answer {
    std::optional<Json> document;
    std::optional<CondaComplaint> complaint;  ///< Only if the program failed.
  };
  Answer run(const Strings& arguments, const Host* host) const;
  Answer ask(Strings arguments, const Host& host, bool add_forge);
  [[noreturn]] void give_up(std::string_view task, const CondaComplaint& complaint) const;

  const CondaSettings& settings();
  std::optional<CondaPackage> package_of(const JsonView& record);
  std::vector<CondaPackage> list(const std::string& package, const Host& host);
  CondaPackage linked_package(const JsonView& link, const JsonView& actions, const Host& host);

  Path m_program;
  Reporter* m_reporter;

  /// Held while the program runs, as two of them would only wait for each other's index cache.
  std::recursive_mutex m_mutex;
  bool m_is_mamba = false;
  std::optional<CondaSettings> m_settings;
  bool m_forge_failed = false;
  std::optional<std::vector<Url>> m_secret_channels;
  std::map<std::string, Answer> m_answers;
};

/// For a hint, where there is no conda.
inline constexpr std::string_view how_to_get_conda =
    "install micromamba, mamba or conda, or name one in TFGET_CONDA";

}  // namespace tfget::inline conda
