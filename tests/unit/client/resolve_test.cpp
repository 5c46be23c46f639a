#include <algorithm>
#include <random>

#include "client/resolve/solver.hpp"
#include "registry/choose/select.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

using Picks = std::map<std::string, CandidatePtr>;

Demands demands_from(const Strings& texts, const std::set<std::string>& extras = {}) {
  Demands demands;
  for (const auto& text : texts) {
    if (auto requirement = Requirement::parse(text); requirement.applies({}, extras)) {
      demands.push_back(std::make_shared<Demand>(Demand{std::move(requirement)}));
    }
  }
  return demands;
}

/// Projects in memory. Add each one's versions oldest first.
struct Graph : Provider {
  CandidatePtr add(const std::string& name, unsigned version, const Strings& needs = {}) {
    auto candidate = std::make_shared<Candidate>();
    candidate->build = {.name = name, .version = {.release = {version}}, .requires_dist = needs};
    projects[name].insert(projects[name].begin(), candidate);
    return candidate;
  }
  CandidatePtr kept(const Demands& demands) override {
    const CandidatePtr& candidate = installed[demands.front()->requirement.name];
    return candidate && meets(candidate->build, demands) ? candidate : nullptr;
  }
  std::vector<CandidatePtr> offers(const Demands& demands) override {
    auto found = projects[demands.front()->requirement.name];
    std::erase_if(found, [&](const auto& each) { return !meets(each->build, demands); });
    return found;
  }
  Demands demands_of(Candidate& candidate, const std::set<std::string>& extras) override {
    const auto [known, is_new] = parsed.try_emplace({&candidate, extras});
    if (is_new) {
      known->second = demands_from(candidate.build.requires_dist, extras);
    }
    return known->second;
  }

  std::map<std::string, std::vector<CandidatePtr>> projects;
  Picks installed;
  std::map<std::pair<const Candidate*, std::set<std::string>>, Demands> parsed;
};

/// "a 2, b 1", or "conflict: a<2, a>=2".
std::string solved(Graph& graph, const Demands& roots) {
  const auto result = solve(roots, graph);
  Strings parts;
  if (const auto* conflict = std::get_if<Conflict>(&result)) {
    for (const auto& demand : conflict->demands) {
      parts.push_back(demand->requirement.str());
    }
    return "conflict: " + join(parts, ", ");
  }
  for (const Choice& choice : std::get<0>(result)) {
    parts.push_back(choice.candidate->build.title());
  }
  return join(parts, ", ");
}

/// How many of `picks` the demands lead to; nothing if one of them is not met.
std::optional<std::size_t> count_needed(Graph& graph, Demands pending, Picks& picks) {
  std::map<std::string, std::set<std::string>> reached;
  while (!pending.empty()) {
    const auto demand = pending.back();
    pending.pop_back();
    const Requirement& wanted = demand->requirement;
    const auto pick = picks.find(wanted.name);
    if (pick == picks.end() || !wanted.specifiers.contains(pick->second->build.version)) {
      return std::nullopt;
    }
    const auto [entry, is_new] = reached.try_emplace(wanted.name);
    if (is_new || !std::ranges::includes(entry->second, wanted.extras)) {
      entry->second.insert(wanted.extras.begin(), wanted.extras.end());
      const Demands more = graph.demands_of(*pick->second, entry->second);
      pending.insert(pending.end(), more.begin(), more.end());
    }
  }
  return reached.size();
}

/// The oracle: tries every version of every project.
bool has_solution(Graph& graph, const Demands& roots, Picks& picks) {
  if (picks.size() == graph.projects.size()) {
    return count_needed(graph, roots, picks).has_value();
  }
  const auto& [name, candidates] = *std::next(graph.projects.begin(), std::ssize(picks));
  bool found = false;
  for (const auto& candidate : candidates) {
    picks[name] = candidate;
    found = found || has_solution(graph, roots, picks);
  }
  picks.erase(name);
  return found;
}

/// Fills `graph`, with cycles and extras, and returns what the user asks for.
Demands random_problem(Graph& graph, unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  // Only with many versions does the solver come to change its order.
  const unsigned projects = seed % 4 == 0 ? 3 : 5;
  const unsigned versions = seed % 4 == 0 ? 8 : 3;
  const auto requirement = [&] {
    std::string text = fmt::format("p{}", below(projects));
    text += std::array{"", "", "[x]", "[y]"}.at(below(4));
    text += std::array{"==", "!=", "<=", ">="}.at(below(4));
    return text + std::to_string(1 + below(versions));
  };
  for (unsigned project = 0; project < projects; ++project) {
    for (unsigned version = 1; version <= versions; ++version) {
      Strings needs(below(5));
      for (auto& need : needs) {
        need = requirement();
        need += std::array{"", "", ";extra=='x'", ";extra=='y'"}.at(below(4));
      }
      const auto candidate = graph.add(fmt::format("p{}", project), version, needs);
      if (below(10) == 0) {
        graph.installed[candidate->build.name] = candidate;
      }
    }
  }
  return demands_from({"p0", requirement(), requirement()});
}

TEST(Solver, AgreesWithBruteForce) {
  constexpr unsigned problems = 600;
  unsigned solvable = 0;
  for (unsigned seed = 0; seed < problems; ++seed) {
    Graph graph;
    const Demands roots = random_problem(graph, seed);
    const auto result = solve(roots, graph);
    Picks picks;
    if (const auto* conflict = std::get_if<Conflict>(&result)) {
      EXPECT_FALSE(has_solution(graph, roots, picks)) << "seed " << seed;
      EXPECT_FALSE(conflict->demands.empty()) << "seed " << seed;
      continue;
    }
    ++solvable;
    for (const Choice& choice : std::get<0>(result)) {
      picks[choice.candidate->build.name] = choice.candidate;
    }
    EXPECT_EQ(count_needed(graph, roots, picks), std::get<0>(result).size()) << "seed " << seed;
  }
  EXPECT_GT(solvable, problems / 5);
  EXPECT_LT(solvable, problems * 4 / 5);
}

TEST(Solver, TakesTheNewestThatFitsUnlessOneIsInstalled) {
  Graph graph;
  const auto oldest = graph.add("a", 1);
  graph.add("a", 2, {"b"});
  graph.add("a", 3, {"b>=2"});
  graph.add("b", 1);
  EXPECT_EQ(solved(graph, demands_from({"a"})), "a 2, b 1");
  graph.installed["a"] = oldest;
  EXPECT_EQ(solved(graph, demands_from({"a"})), "a 1");
  EXPECT_EQ(solved(graph, demands_from({"a>1"})), "a 2, b 1");
}

TEST(Solver, AddsAnExtraThatIsAskedForLate) {
  Graph graph;
  graph.add("a", 1, {"c; extra == 'x'"});
  graph.add("b", 1, {"a[x]"});
  graph.add("c", 1);
  EXPECT_EQ(solved(graph, demands_from({"a"})), "a 1");
  EXPECT_EQ(solved(graph, demands_from({"a", "b"})), "a 1, b 1, c 1");
}

TEST(Solver, LetsAConstraintLimitButNotAsk) {
  Graph graph;
  graph.add("a", 1);
  graph.add("a", 2);
  Demands roots = demands_from({"a"});
  for (const char* text : {"a<2", "absent==1"}) {
    roots.push_back(std::make_shared<Demand>(Demand{Requirement::parse(text), "", true}));
  }
  EXPECT_EQ(solved(graph, roots), "a 1");
}

TEST(Solver, JumpsOverChoicesThatCannotMendAConflict) {
  Graph graph;
  Strings roots{"a"};
  for (unsigned project = 0; project < 20; ++project) {
    roots.push_back(fmt::format("p{}", project));
    for (unsigned version = 1; version <= 5; ++version) {
      graph.add(roots.back(), version);
    }
  }
  roots.emplace_back("b");
  graph.add("a", 1, {"c<2"});
  graph.add("b", 1, {"c>=2"});
  graph.add("c", 1);
  graph.add("c", 2);
  EXPECT_EQ(solved(graph, demands_from(roots)), "conflict: c<2, c>=2");
}

struct Select : testing::Test {
  Candidate& offer(const std::string& label, std::string_view version, const IsaSet& isa = {},
                   Origin origin = Origin::registry) {
    Candidate& candidate = *candidates.emplace_back(std::make_shared<Candidate>());
    candidate.origin = origin;
    candidate.knowledge = origin == Origin::registry ? Knowledge::read : Knowledge::name;
    candidate.build = {.name = "demo",
                       .version = Version::parse(version),
                       .tag = Tag::parse("cp311-cp311-linux_x86_64"),
                       .isa = isa};
    candidate.file = {.filename = label, .sha256 = Digest::of(label)};
    return candidate;
  }
  Selection selection() const { return select(candidates, wish, policy, hosts, {}); }
  std::string ranked() const {
    Strings labels;
    for (const Judged& judged : selection().ranked) {
      labels.push_back(judged.candidate->file.filename);
    }
    return join(labels, " ");
  }

  std::vector<CandidatePtr> candidates;
  Wish wish{.name = "demo"};
  Policy policy;
  std::vector<Host> hosts{{.os = "linux",
                           .arch = "x86_64",
                           .isa = with_implied({"avx2"}),
                           .libc = Libc::parse("glibc 2.28"),
                           .python = Dotted(3, 11)}};
};

TEST_F(Select, RanksByVersionThenWidthThenLateness) {
  offer("old", "1.0", {"avx2"});
  offer("avx", "2.0", {"avx"});
  offer("plain", "2.0");
  offer("rebuilt", "2.0");
  offer("avx512", "3.0", {"avx512f"});
  EXPECT_EQ(ranked(), "avx rebuilt plain old");
  EXPECT_EQ(selection().refused.at(0).judgement.findings.at(0).cause, Cause::isa);
  policy.ignored = {Cause::isa};
  EXPECT_EQ(ranked(), "avx512 avx rebuilt plain old");
}

TEST_F(Select, FitsEveryHost) {
  offer("plain", "1.0");
  offer("avx", "1.0", {"avx"});
  hosts.push_back(hosts.front());
  hosts.back().isa = with_implied({"sse4_2"});
  EXPECT_EQ(ranked(), "plain");
  EXPECT_TRUE(mentions(selection().refused.at(0).judgement.findings.at(0).message, "on host 2"));
}

TEST_F(Select, WantsCudaOnlyWithAGpu) {
  offer("cpu", "1.0");
  Build& cuda = offer("cuda", "1.0").build;
  cuda.cuda = Dotted(12, 2);
  cuda.sass = {GpuTarget::parse("8.0")};
  EXPECT_EQ(ranked(), "cpu cuda");
  hosts.front().driver = Dotted::parse("535.104.05");
  hosts.front().gpus = {{"A100", ComputeCapability::parse("8.0")}};
  EXPECT_EQ(ranked(), "cuda");
  policy.device = Device::cpu;
  EXPECT_EQ(ranked(), "cpu cuda");
}

TEST_F(Select, TakesARegistrysYankOnlyByDigest) {
  offer("yanked", "1.0").file.yanked = "wrong sums";
  wish.exact = true;
  EXPECT_EQ(selection().refused.at(0).reason, "it was yanked: wrong sums");
  wish.digest_prefix = Digest::of("yanked").short_hex();
  offer("sound", "1.0");
  EXPECT_EQ(ranked(), "yanked");
}

TEST_F(Select, TakesAnIndexsYankOnlyForAPinAndAsALastResort) {
  offer("yanked", "1.0", {}, Origin::index).file.yanked = "";
  EXPECT_EQ(ranked(), "");
  wish.exact = true;
  EXPECT_EQ(ranked(), "yanked");
  offer("sound", "1.0", {}, Origin::index);
  EXPECT_EQ(ranked(), "sound");
}

TEST_F(Select, TakesAPreReleaseWhenAskedOrAlone) {
  offer("candidate", "2.0rc1");
  offer("windows", "1.0").build.tag = Tag::parse("cp311-cp311-win_amd64");
  EXPECT_EQ(ranked(), "candidate");
  offer("final", "1.0");
  EXPECT_EQ(ranked(), "final");
  policy.prereleases = true;
  EXPECT_EQ(ranked(), "candidate final");
}

TEST_F(Select, StopsGuessingAfterThreeMisses) {
  offer("unread", "1.0", {}, Origin::index);
  offer("known", "0.9");
  for (const char* version : {"2.0", "3.0", "4.0"}) {
    EXPECT_EQ(ranked(), "unread known");
    Candidate& miss = offer("miss", version, {"avx512f"}, Origin::index);
    miss.knowledge = Knowledge::read;
    miss.inspected_now = true;
  }
  EXPECT_EQ(ranked(), "known");
  EXPECT_TRUE(mentions(selection().refused.back().reason, "3 builds were already downloaded"));
}

TEST_F(Select, PrefersAnOlderWheelToCompiling) {
  offer("wheel", "1.0", {}, Origin::index);
  Candidate& source = offer("sdist", "2.0", {}, Origin::index);
  source.is_sdist = true;
  source.build.tag = Tag::parse("py3-none-any");
  EXPECT_EQ(ranked(), "sdist wheel");
  offer("windows", "2.0", {}, Origin::index).build.tag = Tag::parse("cp311-cp311-win_amd64");
  EXPECT_EQ(ranked(), "wheel sdist");
}

TEST_F(Select, ObeysTheCutOffHashesAndSignaturePolicy) {
  offer("early", "1.0", {}, Origin::index).file.uploaded = 100;
  offer("late", "2.0", {}, Origin::index).file.uploaded = 101;
  policy.exclude_newer = 100;
  EXPECT_EQ(ranked(), "early");
  policy = {};
  wish.digests = {Digest::of("late")};
  EXPECT_EQ(ranked(), "late");
  policy.require_signed = true;
  EXPECT_EQ(ranked(), "");
}

}  // namespace
}  // namespace tfget
