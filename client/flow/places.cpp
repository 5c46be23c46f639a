#include "client/flow/places.hpp"

#include <algorithm>

#include "client/flow/python_search.hpp"
#include "client/flow/suggest.hpp"
#include "client/host/detect.hpp"
#include "client/interpreter/series.hpp"

namespace tfget {
namespace {

constexpr int most_pythons_tried = 3;

class Attempts {
 public:
  Attempts(Session& session, const ChoiceOptions& choice, const Request& request,
           const PythonUse& use)
      : m_session(&session), m_choice(&choice), m_request(&request), m_use(&use) {}

  /// False if the request does not fit. A provided Python's refusal tells more than those of the
  /// Pythons at hand, so the first of those is the one that is kept.
  bool succeed(const std::vector<Destination>& destinations, const ProvidedPython* provided) {
    try {
      (*m_use)(destinations, provided);
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::no_fit) {
        throw;
      }
      if (!m_was_provided) {
        const auto* no_fit = dynamic_cast<const NoFit*>(&error);
        m_error = error;
        m_losers = no_fit != nullptr ? std::optional(no_fit->selection()) : std::nullopt;
        m_destinations = destinations;
        m_was_provided = provided != nullptr;
      }
      return false;
    }
  }

  const std::optional<Selection>& losers() const { return m_losers; }
  bool any_was_provided() const { return m_was_provided; }
  void add_to_refusal(const Strings& details, const std::string& hint) {
    const Error error = m_error.value();
    Strings all = error.details();
    all.insert(all.end(), details.begin(), details.end());
    m_error = Error(error.kind(), error.what(), hint, all);
  }
  void refuse_with(const Error& error) { m_error = error; }

  [[noreturn]] void refuse() const {
    if (!m_losers) {
      throw Error(m_error.value());
    }
    if (const auto& refused = m_losers->refused;
        !refused.empty() && std::ranges::all_of(refused, [](const Judged& judged) {
          return judged.candidate->build.kind == ArtifactKind::library;
        })) {
      throw NoFit(
          Error(ErrorKind::no_fit,
                refused.front().candidate->build.name + " is a C library, not a Python package",
                "install it with --prefix DIR"),
          *m_losers);
    }
    throw with_suggestions(NoFit(m_error.value(), *m_losers), *m_session, *m_choice, *m_request,
                           m_destinations);
  }

 private:
  Session* m_session;
  const ChoiceOptions* m_choice;
  const Request* m_request;
  const PythonUse* m_use;
  std::optional<Error> m_error;
  std::optional<Selection> m_losers;
  std::vector<Destination> m_destinations;
  bool m_was_provided = false;
};

/// A preview fetches the Python only if it cannot do without, as for a source archive to compile.
bool succeeds_with(const ProvidedPython& provided, PythonSearch& search, PlanDepth depth,
                   Attempts& attempts) {
  if (depth == PlanDepth::preview && !search.needs_it_to_plan()) {
    Attempts unfetched = attempts;
    const bool succeeded = unfetched.succeed({search.described_with(provided)}, &provided);
    if (succeeded || unfetched.losers()) {
      attempts = unfetched;
      return succeeded;
    }
  }
  return attempts.succeed({search.running(provided)}, &provided);
}

bool succeeds_with_any(const std::vector<Dotted>& series, int most, PythonSearch& search,
                       PlanDepth depth, Attempts& attempts) {
  for (const Dotted& version : series) {
    const auto provided = most > 0 ? search.find(version) : std::nullopt;
    if (provided && succeeds_with(*provided, search, depth, attempts)) {
      return true;
    }
    most -= provided ? 1 : 0;
  }
  return false;
}

/// Leaves out the Pythons that would not start on the described hosts.
Places with_pythons_that_start(Places places, const Policy& policy) {
  Strings reasons;
  std::erase_if(places.at_hand, [&](const Destination& destination) {
    if (!destination.python_glibc) {
      return false;
    }
    const Build python{.tag = Tag::parse("py2.py3-none-any"), .glibc = destination.python_glibc};
    const Judgement judgement = judge_all(python, destination.hosts, Device::cpu, policy.ignored);
    if (judgement.verdict() != Verdict::fails) {
      return false;
    }
    reasons.push_back(fmt::format("{}: {}", destination.python.value().interpreter.path,
                                  judgement.findings.front().message));
    return true;
  });
  if (places.at_hand.empty() && !reasons.empty()) {
    places.lack = Error(ErrorKind::no_fit, "this machine's Python would not start on that host",
                        "name a new folder with --env and leave out --python, and tfget provides "
                        "a Python that does",
                        reasons);
  }
  return places;
}

}  // namespace

MarkerEnvironment Places::markers() const {
  if (!at_hand.empty()) {
    return at_hand.front().markers;
  }
  return version ? supposed_destination(hosts, *version).markers : markers_of(hosts.front());
}

Places places_for(Session& session, const Target& target, bool target_named,
                  const HostOptions& options, Purpose purpose) {
  Places places{.version = target.missing_python(),
                .is_here = options.is_local() || purpose == Purpose::install,
                .is_local = options.is_local()};
  try {
    places.at_hand = destinations_for(session, target, target_named, options, purpose);
  } catch (const NoPython& lack) {
    places.lack = lack;
  }
  const bool is_new = target.environment() == nullptr || (!places.is_here && !target_named);
  if (is_new && !target.has_named_python()) {
    places.hosts = places.at_hand.empty() || places.is_local || places.is_here
                       ? options.hosts(session)
                       : places.at_hand.front().hosts;
    places.is_supposed = !places.lack && places.is_local && session.pythons().empty();
  }
  return places;
}

void with_fitting_python(Session& session, const ChoiceOptions& choice, const Request& request,
                         const Places& all, PlanDepth depth, const PythonUse& use) {
  const Places places = with_pythons_that_start(all, request.policy);
  if (places.lack && places.hosts.empty()) {
    throw Error(*places.lack);
  }
  Attempts attempts(session, choice, request, use);
  const bool has_python = !places.lack && !places.is_supposed;
  if (has_python && attempts.succeed(places.at_hand, nullptr)) {
    return;
  }
  if (places.hosts.empty() || (has_python && !attempts.losers() && !request.preset)) {
    attempts.refuse();
  }
  PythonSearch search(session, request, places);
  const std::vector<Dotted> serving = search.serving(attempts.losers());
  if (succeeds_with_any(serving, most_pythons_tried, search, depth, attempts)) {
    return;
  }
  // With no Python at hand, it takes one to learn why nothing fits.
  if (serving.empty() && places.lack &&
      succeeds_with_any(all_series(places.version), 1, search, depth, attempts)) {
    return;
  }
  if (attempts.any_was_provided()) {
    attempts.refuse();
  }
  if (places.lack) {
    attempts.refuse_with(*places.lack);
  } else if (places.is_supposed && attempts.succeed(places.at_hand, nullptr)) {
    return;
  }
  if (!serving.empty() || places.lack) {
    attempts.add_to_refusal(search.reasons(serving), search.hint());
  }
  attempts.refuse();
}

}  // namespace tfget
