#include "client/install/environment_writer.hpp"

#include <algorithm>

#include "client/env/conflict.hpp"
#include "client/env/preloads.hpp"
#include "client/env/records.hpp"
#include "client/env/staging.hpp"
#include "client/env/venv.hpp"
#include "client/host/detect.hpp"
#include "client/interpreter/conda_environment.hpp"
#include "client/interpreter/conda_projects.hpp"
#include "client/interpreter/use.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline install {
namespace {

WheelFiles files_of_step(const Step& step, const Layout& layout, const Preload& preload) {
  const Candidate& candidate = *step.candidate;
  try {
    return files_to_install(
        *candidate.unpacked, candidate.build, layout,
        {.requested = step.requested,
         .direct_url = candidate.origin == Origin::direct ? direct_url_json(candidate) : "",
         .preload = preload});
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::usage ? error.within(candidate.file.filename) : error;
  }
}

std::vector<const Installed*> replaced_by(const Plan& plan, const Environment& environment) {
  std::vector<const Installed*> replaced = environment.packages();
  std::erase_if(replaced, [&](const Installed* package) {
    const CandidatePtr held = as_candidate(*package);
    return !includes(plan.removals, package->info, &Candidate::installed_info) &&
           std::ranges::none_of(plan.steps, [&](const Step& step) {
             return !step.is_kept() &&
                    displaces(step.candidate->build, held->build, environment.python().markers);
           });
  });
  return replaced;
}

bool replaces(const Plan& plan, const std::string& name) {
  return std::ranges::any_of(plan.steps, [&](const Step& step) {
    return !step.is_kept() && step.candidate->build.name == name;
  });
}

}  // namespace

std::map<std::string, CandidatePtr> seeds_of(const Python& python) {
  std::map<std::string, CandidatePtr> seeds;
  for (const auto& path : python.bundled_wheels) {
    if (const auto wheel = WheelName::try_parse(path.filename().string())) {
      seeds[wheel->name] = std::make_shared<Candidate>(
          Candidate{.origin = Origin::installed,
                    .build = {.name = wheel->name, .version = wheel->version, .tag = wheel->tag},
                    .dependencies_known = true,
                    .file = {.url = Url::from_path(path)}});
    }
  }
  return seeds;
}

WheelLister EnvironmentWriter::incoming(const std::shared_ptr<const Unpacked>& build,
                                        WheelLister list) {
  const bool moves = build->is_disposable && m_options->may_move;
  if (moves) {
    m_moved.push_back(build);
  }
  return [this, build, moves, list = std::move(list), is_first = true]() mutable {
    WheelFiles wheel = list();
    wheel.disposable = moves ? build.get() : nullptr;
    if (std::exchange(is_first, false) && m_bytecode) {
      m_bytecode->add(*build, wheel);
    }
    return wheel;
  };
}

Strings EnvironmentWriter::put_in(Transaction& transaction, const Environment& before,
                                  const Plan& plan, const Policy& policy, bool is_new) {
  const Preloads preloads(plan, before);
  std::vector<WheelLister> wheels;
  std::vector<std::optional<Receipt>> receipts;
  // In the plan's order, so that of two wheels that may share a file, the one nearer to the request
  // gets it.
  for (const Step& step : plan.steps) {
    if (!step.is_kept()) {
      Receipt receipt = receipt_for(step, policy, current_time());
      receipt.preload = preloads.of(step);
      wheels.push_back(incoming(step.candidate->unpacked, [&, preload = receipt.preload] {
        return files_of_step(step, before.layout(), preload);
      }));
      receipts.emplace_back(std::move(receipt));
    }
  }
  for (const auto& [name, seed] :
       is_new ? plan.env.installed : std::map<std::string, CandidatePtr>()) {
    if (!replaces(plan, name) && !plan.env.conda.brings(*seed)) {
      const auto wheel = m_downloader->bundled(seed->file.url.file_path());
      wheels.push_back(incoming(wheel, [&before, wheel, build = seed->build] {
        return files_to_install(*wheel, build, before.layout(), {.with_receipt = false});
      }));
      receipts.emplace_back();
    }
  }
  if (wheels.empty() && plan.env.conda.projects.empty() && plan.removals.empty()) {
    return {};
  }
  std::vector<const Installed*> leaving = replaced_by(plan, before);
  for (const Installed* package : in_condas_way(plan, before)) {
    add_once(leaving, package);
  }
  Stager stager(transaction, before, leaving, m_options->link_mode, *m_reporter);
  if (!plan.env.conda.added.empty()) {
    stage_conda_change(plan, policy, before, m_options->link_mode, transaction);
  } else if (!plan.env.conda.projects.empty()) {
    // A wheel's script of the same name is staged later, and so takes the place.
    for (const CandidatePtr& part : plan.env.conda_parts()) {
      stager.replace(
          console_scripts(*part, site_of(before.python().interpreter.version), before.layout()),
          {});
    }
  }
  try {
    Strings notes = stager.add(wheels, std::move(receipts));
    stager.apply();
    return notes;
  } catch (const PathConflict& conflict) {
    throw PlanConflict(conflict, plan);
  }
}

void EnvironmentWriter::apply(Transaction& transaction, Plans& plans, const Policy& policy) {
  Plan& plan = plans.front();
  Python python = plan.env.python.value();
  // An earlier try leaves its environment if someone has put a file there.
  const bool is_new = python.prefix != m_root && !stamp_of(interpreter_in(m_root));
  m_is_new = is_new;
  if (is_new) {
    expect_room_for_venv(m_root);
    transaction.create_environment([&] {
      const auto& provided = plan.env.interpreter;
      python = provided ? create_venv_with(m_root, *provided, m_options->link_mode,
                                           conda_receipts(plan, policy))
                        : create_venv(m_root, python);
    });
  } else if (python.prefix != m_root) {
    python = Python::query(interpreter_in(m_root));
  }
  const Environment& before = m_environment.emplace(python, m_options->history);
  if (m_options->compile != Compile::none && BytecodeWork::suits(python)) {
    m_bytecode.emplace(m_downloader->cache(), before);
  }
  extend(plan.notes, put_in(transaction, before, plan, policy, is_new));
  if (m_bytecode) {
    m_bytecode->install();
  }
  if (const BytecodeWork* work = m_bytecode ? m_bytecode->work() : nullptr;
      work != nullptr && m_options->compile == Compile::all) {
    m_reporter->note("compiling bytecode");
    work->compile_all(python);
  }
  if (plan.changes_something()) {
    m_environment.emplace(python, m_options->history);
  }
}

std::optional<Installed> EnvironmentWriter::find(const std::string& name) const {
  for (const Installed* package : m_environment.value().with_base_packages()) {
    if (package->metadata.name == name && package->receipt) {
      return *package;
    }
  }
  return std::nullopt;
}

bool EnvironmentWriter::is_as_tested(const Installed& package) const {
  return stamp_of(package.info / receipt_name).value().mtime_ns >= m_last_written;
}

const Host& EnvironmentWriter::host() {
  return m_host ? *m_host
                : m_host.emplace(local_host_for(*m_local, m_environment.value().python()));
}

std::vector<Dependent> EnvironmentWriter::dependents(const Plan& plan) const {
  // A new environment has only its seeds, and what came with its Python.
  if (m_is_new) {
    return {};
  }
  std::vector<Build> changed;
  for (const Step& step : plan.steps) {
    if (!step.is_kept()) {
      Build& build = changed.emplace_back(step.candidate->build);
      if (step.replaces) {
        build.provides.merge(std::set(step.replaces->build.provides));
      }
    }
  }
  return dependents_of(changed, m_environment.value());
}

void EnvironmentWriter::after_rollback() {
  const Python python = m_environment.value().python();
  m_environment.emplace(python, m_options->history);
  m_bytecode.reset();
  for (const auto& build : std::exchange(m_moved, {})) {
    m_downloader->cache().refill(*build);
  }
}

void EnvironmentWriter::after_commit() {
  if (m_bytecode) {
    m_bytecode->keep_compiled();
  }
}

SmokeResults EnvironmentWriter::test(const std::vector<const Installed*>& packages) {
  if (packages.empty()) {
    return {};
  }
  return smoke_test_each(packages,
                         {m_environment.value(), host(), m_options->hosts_described,
                          m_bytecode ? m_bytecode->work() : nullptr, m_options->lacks_dependencies},
                         m_options->keep_failed ? AfterFailure::go_on : AfterFailure::stop,
                         *m_reporter);
}

}  // namespace tfget::inline install
