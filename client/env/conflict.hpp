#pragma once

#include "client/env/claims.hpp"
#include "client/plan/plan.hpp"

namespace tfget::inline env {

/// A PathConflict, with what was asked for sorted by which of the two packages it brings. Each is a
/// spec that names just that build.
class PlanConflict : public PathConflict {
 public:
  PlanConflict(const PathConflict& conflict, const Plan& plan);

  struct Requests {
    Strings neither;
    Strings only_incoming;
    Strings only_other;
    Strings both;
  };
  const Requests& requests() const { return *m_requests; }

 private:
  std::shared_ptr<Requests> m_requests = std::make_shared<Requests>();
};

}  // namespace tfget::inline env
