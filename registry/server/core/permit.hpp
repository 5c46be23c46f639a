#pragma once

#include <semaphore>

namespace tfget::inline server {

/// One of a semaphore's places, held while this lives.
class Permit {
 public:
  explicit Permit(std::counting_semaphore<>& places) : m_places(&places) {
    // In turns, since libstdc++'s plain `acquire` can sleep through a release.
    while (!places.try_acquire_for(std::chrono::milliseconds(50))) {
    }
  }
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;
  ~Permit() { m_places->release(); }

 private:
  std::counting_semaphore<>* m_places;
};

}  // namespace tfget::inline server
