#include "registry/server/renewer.hpp"

#include <algorithm>

#include "registry/admin/collect.hpp"
#include "registry/admin/members.hpp"
#include "registry/admin/retention.hpp"

namespace tfget::inline server {
namespace {

constexpr Time longest_nap = 5;
constexpr Time collection_interval = 60;
constexpr Time retention_interval = 3600;
constexpr Time root_warning = 90 * one_day;

}  // namespace

Renewer::Renewer(Service& service) : m_service(&service) {
  renew(current_time());
  m_collected = m_retained = m_renewed;
  m_thread = std::thread([this] { keep(); });
}

Renewer::~Renewer() {
  {
    const std::scoped_lock lock(m_mutex);
    m_stopping = true;
  }
  m_wake.notify_one();
  m_thread.join();
  try {
    m_service->registry()->mark_served(m_service->options().lifetime, 0);
  } catch (const std::exception& error) {
    m_service->log().warn(error.what());
  }
}

void Renewer::renew(Time now) {
  const Service::Lease registry = m_service->registry();
  const Registry::Lock held = registry->lock();
  const Time lifetime = m_service->options().lifetime;
  registry->mark_served(lifetime, now + lifetime);
  const Time expires = registry->sign_index(now);
  // Daily for a week's life, so that a copy is always good for six days.
  m_renewal = now + std::max<Time>((expires - now) / 7, 1);
  m_renewed = now;
  m_service->log().note("signed the metadata, which expires at " + format_time(expires));
  if (const Time end = registry->root().expires(); end < now + root_warning) {
    m_service->log().warn(fmt::format(
        "the root expires at {}, and only its offline key can renew it", format_time(end)));
  }
}

void Renewer::follow_others(Time now) {
  const Service::Lease registry = m_service->registry();
  m_service->set_private(is_private(*registry));
  mark_private(registry->folder(), m_service->is_private());
  if (registry->catalog().number("served_until") <= now) {  // One of them has stopped.
    registry->mark_served(m_service->options().lifetime, now + m_service->options().lifetime);
  }
}

void Renewer::collect(Time now) {
  const Service::Lease registry = m_service->registry();
  if (!m_service->options().upstreams.empty()) {
    // Readers ask for no listing while the key that signs them is revoked; this replaces it.
    registry->own_key(now);
  }
  collect_expired(*registry, now);
  m_collected = now;
  // A rule that was mistyped can be taken back before it deletes anything.
  if (now >= m_retained + retention_interval &&
      now >= retention_changed(*registry) + retention_interval) {
    m_retained = now;
    const auto plan = apply_retention(*registry, now);
    if (const auto deleted = std::ranges::count(plan, "", &RetainedBuild::kept_for); deleted > 0) {
      m_service->log().note(fmt::format("the retention rules deleted {}",
                                        count_of(static_cast<std::size_t>(deleted), "build")));
    }
  }
}

void Renewer::keep() {
  std::unique_lock lock(m_mutex);
  while (!m_wake.wait_for(
      lock, std::chrono::seconds(std::clamp<Time>(m_renewal - current_time(), 1, longest_nap)),
      [&] { return m_stopping; })) {
    try {
      const Time now = current_time();
      follow_others(now);
      const bool is_due = now >= m_renewal || now < m_renewed;
      if (is_due) {
        renew(now);
      }
      if (is_due || now >= m_collected + collection_interval) {
        collect(now);
      }
    } catch (const std::exception& error) {
      m_service->log().warn(fmt::format("cannot renew the metadata: {}", error.what()));
      m_renewal = std::max(m_renewal, current_time() + 5);
    }
  }
}

}  // namespace tfget::inline server
