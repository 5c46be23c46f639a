#include "registry/server/web/frame.hpp"

#include <algorithm>
#include <array>

#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline server {
namespace {

constexpr std::string_view content_policy =
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'";
constexpr std::uint64_t last_page = 1'000'000;

Html navigation(const std::string& root, SiteSection current) {
  const auto link = [&](SiteSection section, std::string_view path, std::string_view label) {
    return html(R"(<a href="{}{}"{}>{}</a>)", root, path,
                section == current ? html(R"( aria-current="page")") : Html(), label);
  };
  return html("{}{}{}{}{}", link(SiteSection::projects, "", "Projects"),
              link(SiteSection::check, "check", "Will it run?"),
              link(SiteSection::wanted, "wanted", "Wanted"),
              link(SiteSection::fleet, "fleet", "Fleet"),
              link(SiteSection::account, "account", "Account"));
}

}  // namespace

void Page::show_mistake(const Error& error) {
  if (error.kind() != ErrorKind::usage) {
    throw;
  }
  content += error_notice(error);
  status = 400;
}

ServerResponse Page::reply(const std::string& root) const {
  const Html document = html(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{1} · tfget</title>
<link rel="icon" href="{0}static/icon.svg">
<link rel="stylesheet" href="{0}static/style.css">
<script src="{0}static/copy.js" defer></script>
</head>
<body>
<header class="top"><div>
<a class="brand" href="{0}"><img src="{0}static/icon.svg" alt="" width="26" height="26">tfget</a>
<nav aria-label="Sections">{2}</nav>
</div></header>
<main>
{3}
</main>
<footer>Needs are read from each binary, and signed with it.</footer>
</body>
</html>
)",
                             root, title, navigation(root, section), content);
  return ServerResponse::text("text/html; charset=utf-8", document.markup(), status)
      .set("Content-Security-Policy", std::string(content_policy))
      .set("Referrer-Policy", "same-origin");
}

Paging::Paging(const Fields& fields, std::size_t size) : m_size(size) {
  const std::string text = field_of(fields, "page");
  const auto number = text.empty() ? 1 : parse_uint(text).value_or(0);
  if (number < 1 || number > last_page) {
    fail(ErrorKind::usage, "`page` takes a whole number from 1 to {}, not {}", last_page,
         quoted_input(text));
  }
  m_number = number;
}

Html Paging::bar(std::size_t total, const Step& step) const {
  const std::size_t pages = std::max<std::size_t>((total + m_size - 1) / m_size, 1);
  if (pages == 1 && m_number == 1) {
    return {};
  }
  return html(
      R"(<nav class="pages" aria-label="Pages"><span>{}</span><span>Page {} of {}</span><span>{}</span></nav>)",
      m_number > 1 ? step(std::min(m_number - 1, pages), "Previous") : Html(), m_number, pages,
      m_number < pages ? step(m_number + 1, "Next") : Html());
}

Html Paging::links(std::size_t total, const Fields& query) const {
  std::string rest;
  for (const auto& [name, value] : query) {
    if (name != "page" && !value.empty()) {
      rest += fmt::format("{}={}&", percent_encode(name), percent_encode(value));
    }
  }
  return bar(total, [&](std::size_t page, std::string_view label) {
    return html(R"(<a class="button" href="?{}page={}">{}</a>)", rest, page, label);
  });
}

Html Paging::buttons(std::size_t total, std::string_view form) const {
  return bar(total, [&](std::size_t page, std::string_view label) {
    return html(R"(<button form="{}" name="page" value="{}">{}</button>)", form, page, label);
  });
}

std::string field_of(const Fields& fields, std::string_view name) {
  return std::string(trim(lookup(fields, name).value_or("")));
}

std::string project_url(const std::string& root, const std::string& project) {
  return root + "projects/" + percent_encode(project);
}

std::string build_url(const std::string& root, const std::string& project, const Digest& sha256) {
  return project_url(root, project) + "/" + sha256.hex();
}

Html command_box(const Strings& arguments) {
  return html(R"(<div class="command"><code>{}</code></div>)", shell_command(arguments));
}

Html setup_steps(const ServerRequest& request, const RegistrySnapshot& snapshot) {
  const ServiceOptions& served = request.service().options();
  const std::string folder = served.folder.filename().string();
  Strings command{"tfget", "source", "add", is_project_name(folder) ? folder : "team",
                  request.public_url()};
  const Strings roots =
      mapped(snapshot.roots(), [](const Digest& root) { return "sha256:" + root.hex(); });
  command.insert(command.end(), {"--root", join(roots, ",")});
  if (request.service().is_private()) {
    command.insert(command.end(), {"--token", "YOUR_TOKEN"});
  }
  return html(
      R"({}<p class="aside">The fingerprint is what your machine will trust, so compare it with the one that the registry's owner has.</p>)",
      command_box(command));
}

Html badge(Tone tone, const Html& text) {
  constexpr auto names = std::to_array({"plain", "good", "warning", "bad", "accent"});
  return html(R"(<span class="badge {}">{}</span>)", names.at(static_cast<std::size_t>(tone)),
              text);
}

Html error_notice(const Error& error) {
  const auto paragraph = [](const std::string& text) { return html("<p>{}</p>", sentence(text)); };
  return html(R"(<div class="notice bad" role="alert"><strong>{}</strong>{}{}</div>)",
              sentence(error.what()), Html::each(error.details(), paragraph),
              error.hint().empty() ? Html() : paragraph(error.hint()));
}

Html date_of(Time time) {
  return html(R"(<time datetime="{0}" title="{0}">{1}</time>)", format_time(time),
              format_date(time));
}

Html sentence(std::string_view message) {
  Strings parts = split(message, '`');
  // A word such as cuDNN or libcuda.so.1 keeps its spelling.
  const std::string_view first = cut(parts.front(), " ").first;
  if (!first.empty() && first == lower(first) && std::ranges::all_of(first, is_alpha)) {
    parts.front().replace(0, 1, upper(first.substr(0, 1)));
  }
  Html text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool is_unclosed = i + 1 == parts.size();
    text += i % 2 == 0 ? Html(parts[i])
                       : (is_unclosed ? Html("`" + parts[i]) : html("<code>{}</code>", parts[i]));
  }
  return text;
}

Html fact(std::string_view term, const Html& value) {
  return value.empty() ? Html() : html("<div><dt>{}</dt><dd>{}</dd></div>", term, value);
}

Html options(std::initializer_list<std::pair<std::string_view, std::string_view>> choices,
             std::string_view selected) {
  return Html::each(choices, [&](const auto& choice) {
    return html(R"(<option value="{}"{}>{}</option>)", choice.first,
                choice.first == selected ? " selected" : "", choice.second);
  });
}

Html text_box(const Fields& fields, std::string_view label, std::string_view name,
              std::string_view example) {
  return html(
      R"(<label>{}<input name="{}" value="{}" placeholder="{}" autocapitalize="off" spellcheck="false"></label>)",
      label, name, field_of(fields, name), example);
}

Html device_options(const Fields& fields) {
  return options({{"auto", "Automatic"}, {"gpu", "GPU"}, {"cpu", "CPU"}},
                 field_of(fields, "device"));
}

Device device_in(const Fields& fields) {
  const std::string typed = field_of(fields, "device");
  return typed.empty() ? Device::automatic : parse_device(typed);
}

Strings with_device(Strings command, Device device) {
  if (device != Device::automatic) {
    command.insert(command.end(), {"--device", std::string(to_string(device))});
  }
  return command;
}

Html cell(std::string_view label, const Html& first, const Html& second) {
  if (first.empty() && second.empty()) {
    return html(R"(<td class="blank"></td>)");
  }
  return html(R"(<td data-label="{}">{}{}</td>)", label, first,
              second.empty() ? Html() : html("<small>{}</small>", second));
}

Html rows_table(Literals headings, const Html& rows) {
  return html(
      R"(<div class="card"><table class="rows"><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)",
      Html::each(headings, [](std::string_view heading) { return html("<th>{}</th>", heading); }),
      rows);
}

}  // namespace tfget::inline server
