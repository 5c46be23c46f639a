#include "schema/diagnose/recipe/recipe.hpp"

#include <gtest/gtest.h>

#include <random>

#include "schema/model/library.hpp"

namespace tfget {
namespace {

constexpr const char* nehalem = "sse2 pni ssse3 sse4_1 sse4_2 popcnt";
constexpr const char* sandy_bridge = "sse2 pni ssse3 sse4_1 sse4_2 popcnt avx";
constexpr const char* haswell =
    "sse2 pni ssse3 sse4_1 sse4_2 popcnt avx f16c fma avx2 bmi1 bmi2 abm movbe";

Host machine(const std::string& python, const std::string& gpu = "",
             const std::string& driver = "470.82", const std::string& isa = haswell) {
  const Strings sets = words(isa);
  Host host{.os = "linux",
            .arch = "x86_64",
            .isa = {sets.begin(), sets.end()},
            .libc = Libc::parse("glibc 2.27"),
            .glibcxx = NumericVersion::parse("3.4.25"),
            .python = NumericVersion::parse(python)};
  for (const auto& cc : words(gpu)) {
    host.gpus.push_back({"GPU", ComputeCapability::parse(cc)});
    host.driver = NumericVersion::parse(driver);
    host.libraries = {{"libcuda.so.1", ""}};
  }
  return host;
}

Host on_windows(Host host) {
  host.os = "windows";
  host.libc.reset();
  host.glibcxx.reset();
  if (host.libraries.erase("libcuda.so.1") > 0) {
    host.libraries.emplace("nvcuda.dll", "");
  }
  return host;
}

Recipe recipe(const std::string& spec, std::vector<Host> hosts) {
  return make_recipe({Requirement::parse(spec), std::move(hosts)});
}

std::string answer(const Recipe& made, const std::string& name) {
  const Json json = recipe_json(made);
  return json.view()["configure"][name].str_or("unset");
}

void expect_refusal(const std::string& spec, std::vector<Host> hosts, const std::string& why,
                    const std::string& instead) {
  try {
    recipe(spec, std::move(hosts));
    ADD_FAILURE() << spec << " was not refused for " << why;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::no_fit);
    EXPECT_PRED2(contains, error.what() + join(error.details(), "\n"), why);
    EXPECT_PRED2(contains, error.hint(), instead);
  }
}

TEST(Recipe, FollowsTheHost) {
  const Recipe made = recipe("tensorflow-gpu==1.12", {machine("3.6.9", "6.1", "390.87", nehalem)});
  EXPECT_EQ(made.build.tag.str(), "cp36-cp36m-linux_x86_64");
  EXPECT_EQ(made.bazel.str(), "0.15.0");
  EXPECT_EQ(made.compilers, (Strings{"4.8", "5"}));
  EXPECT_EQ(answer(made, "CC_OPT_FLAGS"), "-march=x86-64 -msse3 -mssse3 -msse4.1 -msse4.2");
  EXPECT_EQ(answer(made, "TF_CUDA_VERSION"), "9.0");
  EXPECT_EQ(answer(made, "TF_CUDA_COMPUTE_CAPABILITIES"), "6.1");
}

TEST(Recipe, ServesTheWeakestHostAndEveryGpu) {
  Host old = machine("3.7", "3.0", "418.39", sandy_bridge);
  old.libc = Libc::parse("glibc 2.17");
  Host recent = machine("3.11", "7.5");
  recent.interpreters.push_back({.version = NumericVersion::parse("3.7.4")});
  const Recipe made = recipe("tensorflow==1.15.*", {recent, old});
  EXPECT_EQ(made.build.title(), "tensorflow 1.15.5");
  EXPECT_EQ(made.python.str(), "3.7");
  EXPECT_EQ(made.cpu_flags.back(), "-mavx");
  EXPECT_EQ(made.build.glibc, NumericVersion(2, 17));
  EXPECT_EQ(answer(made, "TF_CUDA_COMPUTE_CAPABILITIES"), "3.0,7.5");
  EXPECT_EQ(answer(made, "TF_ENABLE_XLA"), "0");
}

TEST(Recipe, LeavesTheTestedCudaOnlyForAReason) {
  const auto cuda = [](const Host& host) {
    return answer(recipe("tensorflow-gpu==1.12", {host}), "TF_CUDA_VERSION");
  };
  EXPECT_EQ(cuda(machine("3.6", "7.0")), "9.0");
  EXPECT_EQ(cuda(machine("3.6", "7.5")), "10.0");
  Host equipped = machine("3.6", "7.0");
  for (const char* stem : {"cudart", "cublas", "cufft", "curand", "cusolver", "cusparse"}) {
    equipped.libraries.emplace(fmt::format("lib{}.so.9.2", stem), "");
  }
  equipped.libraries.emplace("libcudnn.so.7", "7.2.1");
  EXPECT_EQ(cuda(equipped), "9.2");
  EXPECT_EQ(recipe("tensorflow-gpu==1.12", {equipped}).build.cudnn, NumericVersion(7, 2));
}

TEST(Recipe, ACudnnThatDroppedTheGpuIsToBeReplaced) {
  Host host = machine("3.11", "6.1", "580.65.06");
  host.libraries.emplace("libcudnn.so.9", "9.19.0");
  EXPECT_PRED2(contains, join(recipe("tensorflow==2.18", {host}).notes, "\n"), "older than 9.11");
}

TEST(Recipe, ARangeGivesTheNewestReleaseThatCanWork) {
  EXPECT_EQ(recipe("tensorflow-gpu", {on_windows(machine("3.9", "8.6"))}).build.version.str(),
            "2.10.1");
}

TEST(Recipe, ALibraryNeedsNoPythonOnTheHost) {
  Host host = machine("3.12");
  host.python.reset();
  EXPECT_EQ(recipe("libtensorflow==1.12", {host}).build.tag.str(), "none-none-linux_x86_64");
}

TEST(Recipe, RefusesWithTheReasonAndAWayOut) {
  expect_refusal("tensorflow==1.12", {machine("3.11")}, "the host has 3.11", "--python 3.6");
  expect_refusal("tensorflow-gpu==1.15", {machine("3.7", "8.6")}, "computes wrongly",
                 "tensorflow-gpu==2.4.4");
  expect_refusal("tensorflow-gpu==2.16.1", {machine("3.9", "6.1")}, "needs driver 525",
                 "tensorflow-gpu==2.15.1");
  expect_refusal("tensorflow-gpu==1.12", {machine("3.6", "2.1", "390.87")}, "compute 2.1",
                 "--device cpu");
  expect_refusal("tensorflow-gpu==1.12", {machine("3.6")}, "--gpu", "--device cpu");
  expect_refusal("tensorflow==2.11", {on_windows(machine("3.9", "8.6"))}, "WSL 2",
                 "tensorflow==2.10.1");
  expect_refusal("tensorflow==1.12", {machine("3.6"), on_windows(machine("3.6"))},
                 "host 2 is windows", "each host on its own");
  expect_refusal("tensorflow==1.12", {machine("3.6", "6.1"), machine("3.6")},
                 "cannot even be loaded", "each host on its own");
  expect_refusal("tensorflow==2.4", {machine("3.6", "3.0"), machine("3.6", "8.6")}, "on host",
                 "each host on its own");
  expect_refusal("tensorflow==1.6", {machine("3.6")}, "no release", "from 1.7.0");
  expect_refusal("torch", {machine("3.6")}, "no recipe", "libtensorflow");
  Host alpine = machine("3.9");
  alpine.libc = Libc::parse("musl 1.2");
  expect_refusal("tensorflow==2.10", {alpine}, "musl", "no other release");
  Host mac = machine("3.9");
  mac.os = "macos";
  expect_refusal("tensorflow==2.10", {mac}, "Linux and Windows", "no other release");
}

TEST(Recipe, EveryReleaseHasEveryScript) {
  for (const auto& release : recipe_book().releases) {
    for (const NumericVersion& cuda : release.cudas) {
      const Host host = machine(release.pythons.back().str(), "6.1", "580.65.06");
      for (const bool library : {false, true}) {
        const Requirement exact = Requirement::parse("tensorflow==" + release.version.str());
        const Recipe made = make_recipe({exact, {host}, Device::gpu, library, {}, cuda});
        EXPECT_FALSE(made.compilers.empty()) << exact.str();
        EXPECT_PRED2(contains, recipe_script(made), "COMPUTE_CAPABILITIES=\"6.1\"");
        EXPECT_PRED2(contains,
                     recipe_script(make_recipe({exact, {on_windows(host)}, Device::cpu, library})),
                     "/arch:AVX2");
      }
    }
  }
}

class RecipeProperty : public testing::TestWithParam<unsigned> {
 protected:
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[m_random() % choices.size()];
  }

  Host random_host(const std::string& python, bool windows) {
    Host host = machine(
        python,
        pick(Strings{"", "2.1", "3.0", "3.7", "5.0", "6.1", "6.1", "7.0", "7.5", "8.6", "8.9",
                     "9.0", "12.0", "5.2 7.5", "3.0 8.6"}),
        pick(Strings{"384.81", "390.87", "418.96", "456.71", "470.82", "535.54.03", "580.65.06"}),
        pick(Strings{"sse2", nehalem, sandy_bridge, haswell, haswell}));
    host.isa.erase(pick(Strings{"", "", "", "fma", "popcnt", "avx", "bmi2", "ssse3"}));
    host.libc = Libc::parse(pick(Strings{"glibc 2.12", "glibc 2.17", "glibc 2.23", "glibc 2.27",
                                         "glibc 2.31", "glibc 2.39"}));
    host.glibcxx = NumericVersion::parse(pick(Strings{"3.4.19", "3.4.25", "3.4.33"}));
    return windows ? on_windows(host) : host;
  }

  RecipeRequest random_request() {
    const auto release = pick(recipe_book().releases);
    const auto name =
        pick(Strings{"tensorflow", "tensorflow-gpu", "tensorflow-cpu", "libtensorflow"});
    RecipeRequest request{Requirement::parse(fmt::format("{}=={}", name, release.version.str()))};
    const NumericVersion python = pick(release.pythons);
    const bool windows = pick<bool>({false, false, true});
    for (int count = pick<int>({1, 1, 2, 3}); count > 0; --count) {
      request.hosts.push_back(random_host(python.str(), windows));
    }
    return request;
  }

 private:
  std::mt19937 m_random{GetParam()};
};

/// `host` once it has installed the libraries that the build names.
Host equipped_for(const Build& build, Host host) {
  for (const LibraryNeed& need : build.libraries) {
    const LibraryGroup group = LibraryName::parse(need.name).group;
    if (group != LibraryGroup::driver) {
      host.libraries[need.name] =
          group == LibraryGroup::cudnn ? build.cudnn.value_or(NumericVersion()).str() : "";
    }
  }
  return host;
}

void expect_to_run(const Recipe& made, const Host& host) {
  const Device device = made.build.cuda && !host.gpus.empty() ? Device::gpu : Device::cpu;
  const Judgement judgement = judge(made.build, equipped_for(made.build, host), device);
  EXPECT_NE(judgement.verdict(), Verdict::fails) << judgement.to_json().dump();
  EXPECT_EQ(judgement.usable_gpus.empty(), !made.build.cuda || host.gpus.empty());
  for (const Finding& finding : judgement.findings) {
    if (finding.effect == Verdict::degraded) {
      EXPECT_PRED2(contains, join(made.notes, "\n"), finding.message);
    }
  }
}

TEST_P(RecipeProperty, ThePromisedBuildRunsOnEveryHost) {
  int made_for_gpus = 0;
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    const RecipeRequest request = random_request();
    const auto made = find_recipe(request);
    if (!made) {
      ++refused;
      continue;
    }
    SCOPED_TRACE(recipe_script(*made));
    made_for_gpus += made->build.cuda ? 1 : 0;
    for (const Host& host : request.hosts) {
      expect_to_run(*made, host);
    }
    if (made->build.cuda) {
      EXPECT_EQ(answer(*made, "TF_NEED_CUDA"),
                made->settings.flags.contains("cmake") ? "unset" : "1");
    }
  }
  EXPECT_GT(made_for_gpus, 50);
  EXPECT_GT(refused, 50);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RecipeProperty, testing::Values(1U, 2U, 3U, 4U));

}  // namespace
}  // namespace tfget
