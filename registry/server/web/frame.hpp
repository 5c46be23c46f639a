#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "registry/server/core/request.hpp"
#include "registry/server/web/html.hpp"

// What surrounds every page, and the pieces that pages share.

namespace tfget::inline server {

enum class SiteSection { projects, check, wanted, fleet, account, none };

struct Page {
  std::string title;
  SiteSection section = SiteSection::projects;
  Html content;
  int status = 200;

  /// Adds what was wrong with a form, which stays on the page to be mended. To be called in a
  /// handler: an Error that is not the user's mistake is thrown again.
  void show_mistake(const Error& error);
  /// `root` is as ServerRequest::root gives it.
  ServerResponse reply(const std::string& root) const;
};

inline constexpr std::size_t builds_on_a_page = 100;

/// One page of a long list.
class Paging {
 public:
  /// Reads `page`, counted from 1, from a query or a form.
  Paging(const Fields& fields, std::size_t size);

  std::size_t offset() const { return (m_number - 1) * m_size; }
  std::size_t size() const { return m_size; }
  template <class Item>
  std::span<const Item> of(const std::vector<Item>& all) const {
    const auto rest = std::span(all).subspan(std::min(offset(), all.size()));
    return rest.first(std::min(m_size, rest.size()));
  }

  /// Links to the pages before and after, which keep the rest of the query.
  Html links(std::size_t total, const Fields& query) const;
  /// The same as buttons that post the form with that id again.
  Html buttons(std::size_t total, std::string_view form) const;

 private:
  using Step = std::function<Html(std::size_t page, std::string_view label)>;
  Html bar(std::size_t total, const Step& step) const;

  std::size_t m_number = 1;
  std::size_t m_size;
};

/// Empty if it was not given.
std::string field_of(const Fields& fields, std::string_view name);

std::string project_url(const std::string& root, const std::string& project);
std::string build_url(const std::string& root, const std::string& project, const Digest& sha256);

/// A shell command to copy.
Html command_box(const Strings& arguments);
/// How a machine that is new to this registry comes to use it.
Html setup_steps(const ServerRequest& request, const RegistrySnapshot& snapshot);

enum class Tone { plain, good, warning, bad, accent };
Html badge(Tone tone, const Html& text);
Html error_notice(const Error& error);
Html date_of(Time time);
/// A cell of a table. A phone shows the label in the place of the column's heading.
Html cell(std::string_view label, const Html& first, const Html& second = {});
/// A card with a table in it, from its headings and its `tr` elements.
Html rows_table(Literals headings, const Html& rows);
/// A message of tfget's with its first letter raised, and what it has in backquotes as code.
Html sentence(std::string_view message);
/// A term and its value in a `dl`; nothing if the value is empty.
Html fact(std::string_view term, const Html& value);
/// The `option`s of a `select`, from values and their labels.
Html options(std::initializer_list<std::pair<std::string_view, std::string_view>> choices,
             std::string_view selected);
/// A labelled text box that keeps what `fields` has under `name`.
Html text_box(const Fields& fields, std::string_view label, std::string_view name,
              std::string_view example);
/// The `option`s of the field `device`, and the device that was chosen among them.
Html device_options(const Fields& fields);
Device device_in(const Fields& fields);
/// `command`, with --device unless that is automatic.
Strings with_device(Strings command, Device device);

}  // namespace tfget::inline server
