#include "registry/choose/fleet.hpp"

#include <bit>
#include <random>

#include "registry/choose/fewest.hpp"
#include "schema/base/ranges.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

struct Fleet : testing::Test {
  const char* one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[chance() % choices.size()];
  }

  CandidatePtr some_build(int number) {
    Candidate candidate{.origin = Origin::registry, .knowledge = Knowledge::read};
    Build& build = candidate.build;
    build = {.name = "demo",
             .version = Version::parse(one_of({"1.0", "1.1", "2.0", "2.1rc1"})),
             .tag = Tag::parse(one_of({"cp310-cp310-linux_x86_64", "cp311-cp311-linux_x86_64",
                                       "py3-none-linux_x86_64", "cp311-cp311-win_amd64"})),
             .isa = {one_of({"sse2", "avx", "avx2", "avx512f"})},
             .glibc = NumericVersion::parse(one_of({"2.17", "2.28", "2.34"}))};
    if (chance() % 3 != 0) {
      build.cuda = NumericVersion::parse(one_of({"11.2", "11.8", "12.4"}));
      build.sass = {GpuTarget::parse(one_of({"6.1", "7.5", "8.0"}))};
      if (chance() % 2 == 0) {
        build.ptx = build.sass;
      }
    }
    candidate.file = {.filename = std::to_string(number),
                      .sha256 = Digest::of(std::to_string(number)),
                      .uploaded = number};
    candidate.file.yanked =
        chance() % 10 == 0 ? std::optional<std::string>("broken") : std::nullopt;
    return shared(std::move(candidate));
  }

  Host some_host() {
    Host host{.os = "linux",
              .arch = "x86_64",
              .isa = with_implied({one_of({"sse4_2", "avx2", "avx512f"})}),
              .libc = Libc::parse(one_of({"glibc 2.17", "glibc 2.31", "glibc 2.39"})),
              .python = NumericVersion::parse(one_of({"3.10", "3.11", "3.12"}))};
    for (auto count = chance() % 3; count > 0; --count) {
      host.gpus.push_back({"GPU", ComputeCapability::parse(one_of({"6.1", "7.5", "8.6", "9.0"}))});
      host.driver = NumericVersion::parse(one_of({"470.82", "535.104", "570.86"}));
    }
    return host;
  }

  std::mt19937 chance{19};  // NOLINT(cert-msc51-cpp): the test is to repeat.
};

TEST_F(Fleet, ChoosesAsSelectDoes) {
  int served = 0;
  for (int round = 0; round < 30; ++round) {
    std::vector<CandidatePtr> builds;
    for (int number = 0; number <= round; ++number) {
      builds.push_back(some_build(number));
    }
    const Query query{.name = "demo", .exact = round % 4 == 0};
    const Policy policy{.device = parse_device(one_of({"auto", "auto", "gpu", "cpu"}))};
    FleetChooser chooser(builds, query, policy);
    for (int number = 0; number < 20; ++number) {
      const Host host = some_host();
      const Selection selection = select(builds, query, policy, {host}, {});
      const HostChoice& choice = chooser.choose(host);
      ASSERT_EQ(choice.chosen ? choice.chosen->candidate : nullptr,
                selection.ranked.empty() ? nullptr : selection.ranked.front().candidate)
          << round << host.to_json().dump();
      EXPECT_EQ(choice.device, selection.device);
      served += choice.chosen ? 1 : 0;
    }
  }
  EXPECT_GT(served, 150);
}

TEST_F(Fleet, FindsTheLeastCover) {
  constexpr unsigned set_count = 8;
  for (int round = 0; round < 200; ++round) {
    std::vector<unsigned> masks(1 + (chance() % 12));
    std::ranges::generate(
        masks, [&] { return (1U << (chance() % set_count)) | (1U << (chance() % set_count)); });
    const auto covers = [&](unsigned taken) {
      return std::ranges::all_of(masks, [&](unsigned mask) { return (mask & taken) != 0; });
    };
    int least = set_count;
    for (unsigned taken = 0; taken < 1U << set_count; ++taken) {
      least = covers(taken) ? std::min(least, std::popcount(taken)) : least;
    }
    const SetCover cover = least_cover(mapped(masks, [](unsigned mask) {
      std::vector<std::size_t> sets;
      for (; mask != 0; mask &= mask - 1) {
        sets.push_back(static_cast<std::size_t>(std::countr_zero(mask)));
      }
      return sets;
    }));
    unsigned taken = 0;
    for (const std::size_t set : cover.sets) {
      taken |= 1U << set;
    }
    EXPECT_TRUE(covers(taken) && cover.is_least);
    EXPECT_EQ(std::popcount(taken), least);
  }
}

}  // namespace
}  // namespace tfget
