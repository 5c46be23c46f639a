#pragma once

#include "client/session/choice.hpp"

namespace tfget::inline session {

/// The project on this machine that a line names or comes from.
std::optional<Path> project_directory_of(const SpecLine& line);

/// Adds lines to a request. It fetches each file, checkout or directory that one names, and those
/// that such a project names in turn.
class RequestReader {
 public:
  RequestReader(Request& request, const ChoiceOptions& options, Session& session,
                const MarkerEnvironment& markers, const BuildContext& context)
      : m_request(&request),
        m_options(&options),
        m_session(&session),
        m_markers(&markers),
        m_context(&context) {}

  /// `sha256` is what its file must hash to.
  void add(const SpecLine& line, const std::optional<Digest>& sha256 = {});
  /// After all the lines: adds the dependencies that their projects give as URLs or paths.
  void follow_projects();
  void add_runtime(const std::string& location);

 private:
  /// Gives the requirement that stands for it; nothing if none does.
  std::optional<Requirement> add_named(Requirement requirement, const SpecLine& line,
                                       const std::optional<Digest>& sha256);
  void expect_unsigned_allowed(const std::string& shown) const;
  CandidatePtr fetch(const Requirement& requirement, bool is_editable,
                     const std::optional<Digest>& sha256);
  ProjectSource editable_checkout(const ProjectSource& source, const std::string& name);
  /// The project whose wheel a mirror's administrator has built from this source.
  std::optional<Requirement> in_mirrors(const Requirement& requirement);
  bool is_on_index(const Requirement& condas);
  void add_dependencies_alone(const CandidatePtr& project, std::set<std::string> extras,
                              const std::string& place);

  Request* m_request;
  const ChoiceOptions* m_options;
  Session* m_session;
  const MarkerEnvironment* m_markers;
  const BuildContext* m_context;
  /// By what it is named as.
  std::map<std::string, CandidatePtr> m_fetched;
  std::vector<std::pair<CandidatePtr, std::set<std::string>>> m_waiting;
  std::set<std::string> m_followed;
};

}  // namespace tfget::inline session
