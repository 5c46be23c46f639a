#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <set>
#include <type_traits>
#include <vector>

// The small loops over containers that C++20 has no one call for.

namespace tfget::inline base {

/// `convert` of each item. It may be a pointer to a member.
template <class Range, class Convert>
auto mapped(Range&& items, Convert convert) {
  using Item = std::ranges::range_reference_t<Range>;
  std::vector<std::remove_cvref_t<std::invoke_result_t<Convert&, Item>>> results;
  results.reserve(std::ranges::size(items));
  for (auto&& item : items) {
    results.push_back(std::invoke(convert, item));
  }
  return results;
}

template <class Item>
std::vector<const Item*> addresses_in(const std::vector<Item>& items) {
  return mapped(items, [](const Item& item) { return &item; });
}

/// Whether an item, or its `field`, equals `value`.
template <class Range, class Value, class Field = std::identity>
bool includes(const Range& items, const Value& value, Field field = {}) {
  return std::ranges::find(items, value, field) != std::ranges::end(items);
}

template <class Item, class Range>
void extend(std::vector<Item>& items, Range more) {
  std::ranges::move(more, std::back_inserter(items));
}

/// Copies of the items that pass `test`.
template <class Range, class Test>
auto filtered(const Range& items, Test test) {
  std::vector<std::ranges::range_value_t<Range>> kept;
  std::ranges::copy_if(items, std::back_inserter(kept), test);
  return kept;
}

template <class Range, class Measure>
auto sum_of(const Range& items, Measure measure) {
  std::remove_cvref_t<decltype(std::invoke(measure, *items.begin()))> sum{};
  for (const auto& item : items) {
    sum += std::invoke(measure, item);
  }
  return sum;
}

template <class Range>
auto to_set(const Range& items) {
  return std::set<std::ranges::range_value_t<Range>>(items.begin(), items.end());
}

template <class Map>
auto keys_in(const Map& map) {
  return mapped(map, &Map::value_type::first);
}

/// A copy of the value at `key`, if there is one.
template <class Map, class Key>
std::optional<typename Map::mapped_type> lookup(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? std::optional(found->second) : std::nullopt;
}

/// The first item whose `field` is `value`; null if there is none.
template <class Range, class Value, class Field>
auto* find_by(Range& items, const Value& value, Field field) {
  const auto found = std::ranges::find(items, value, field);
  return found != items.end() ? &*found : nullptr;
}

template <class Item>
void add_once(std::vector<Item>& items, std::type_identity_t<Item> item) {
  if (std::ranges::find(items, item) == items.end()) {
    items.push_back(std::move(item));
  }
}

/// The enumerator that is called `name`, given the names of all in their order.
template <class Enum, class Names, class Name>
std::optional<Enum> enum_named(const Names& names, const Name& name) {
  const auto found = std::ranges::find(names, name);
  return found != names.end() ? std::optional(static_cast<Enum>(found - names.begin()))
                              : std::nullopt;
}

}  // namespace tfget::inline base
