#include "registry/net/arrival.hpp"

#include <algorithm>
#include <array>

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline net {
namespace {

constexpr auto archive_endings =
    std::to_array<std::string_view>({".whl", ".zip", ".egg", ".conda", ".nupkg", ".7z", ".tar",
                                     ".tgz", ".tbz", ".txz", ".gz", ".bz2", ".xz", ".zst"});

/// The words between its tags.
std::string text_of_page(std::string_view html) {
  std::string text;
  while (!html.empty()) {
    const auto [before, rest] = cut(html, "<");
    text.append(before).append(" ");
    html = cut(rest, ">").second;
  }
  return join(words(text), " ");
}

}  // namespace

bool is_archive_name(std::string_view filename) {
  return std::ranges::any_of(archive_endings,
                             [&](std::string_view ending) { return filename.ends_with(ending); });
}

bool is_archive_start(std::string_view start) {
  return std::ranges::any_of(
      start, [](char c) { return static_cast<unsigned char>(c) < ' ' && !is_space(c); });
}

bool is_metadata(std::string_view text) {
  const std::string headers = "\n" + lower(text);
  return !trim(text).starts_with('<') && contains(headers, "\nname:") &&
         contains(headers, "\nversion:");
}

bool is_empty_listing(std::string_view html) {
  const std::string page = lower(html);
  const bool is_blank =
      contains(page, "<") && text_of_page(page).empty() &&
      !contains_any(page, {"<script", "<form", "http-equiv=\"refresh", "<iframe"});
  // What indexes and web servers put on the page of a project or a folder.
  return is_blank ||
         contains_any(page, {"pypi:repository-version", ">links for ", ": links for ", ">index of ",
                             ">directory listing for ", ">simple index<"});
}

std::string error_page_message(std::string_view what, std::string_view page) {
  constexpr std::size_t looked_at = 4096;
  const std::string text = text_of_page(page.substr(0, looked_at));
  return fmt::format("the server sent {} in place of {}{}",
                     page.empty() ? "an empty answer" : "an error page", what,
                     text.empty() ? "" : ": " + quoted_input(text));
}

}  // namespace tfget::inline net
