#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <set>
#include <vector>

// What std::ranges::to and fold_left would do, which C++20 lacks. A function may also be a pointer
// to a member.

namespace tfget {

/// A vector of `convert(item)` for each item, in order.
template <class Range, class Convert>
auto transformed(const Range& items, const Convert& convert) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(convert, *items.begin()))>> result;
  result.reserve(items.size());
  for (const auto& item : items) {
    result.push_back(std::invoke(convert, item));
  }
  return result;
}

template <class Item>
std::vector<const Item*> addresses_in(const std::vector<Item>& items) {
  return transformed(items, [](const Item& item) { return &item; });
}

template <class Item>
std::set<Item> to_set(const std::vector<Item>& items) {
  return {items.begin(), items.end()};
}

template <class Range, class Measure>
std::uint64_t sum_of(const Range& items, const Measure& measure) {
  std::uint64_t total = 0;
  for (const auto& item : items) {
    total += std::invoke(measure, item);
  }
  return total;
}

/// The first item whose `key_of` is `key`; null if there is none.
template <class Range, class Key, class KeyOf>
auto* find_by(Range& items, const Key& key, KeyOf key_of) {
  const auto found = std::ranges::find(items, key, key_of);
  return found != items.end() ? &*found : nullptr;
}

}  // namespace tfget
