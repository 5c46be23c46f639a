#include "registry/server/web/search_form.hpp"

#include <algorithm>
#include <array>

#include "registry/server/web/frame.hpp"

namespace tfget::inline server {
namespace {

struct Box {
  std::string_view name;
  std::string_view label;
  std::string_view example;
  std::string FilterText::* member;
};

constexpr auto boxes = std::to_array<Box>({
    {"python", "Python", "3.11", &FilterText::python},
    {"isa", "CPU has", "avx2", &FilterText::isa},
    {"cc", "GPU capability", "8.6", &FilterText::cc},
    {"cuda", "CUDA", "12.2", &FilterText::cuda},
    {"cudnn", "cuDNN", "8", &FilterText::cudnn},
    {"glibc", "glibc", "2.31", &FilterText::glibc},
});

}  // namespace

FilterText filter_in(const Fields& query) {
  FilterText filter{.os = field_of(query, "os")};
  for (const Box& box : boxes) {
    filter.*box.member = field_of(query, box.name);
  }
  return filter;
}

bool has_filter(const Fields& query) {
  return !field_of(query, "os").empty() || std::ranges::any_of(boxes, [&](const Box& box) {
    return !field_of(query, box.name).empty();
  });
}

Html search_form(const Fields& query, std::string_view name, std::string_view label,
                 std::string_view placeholder) {
  const auto input = [&](const Box& box) {
    return text_box(query, box.label, box.name, box.example);
  };
  const bool filtered = has_filter(query);
  return html(
      R"(<form class="search" role="search"><div class="line">)"
      R"(<input type="search" name="{}" value="{}" aria-label="{}" placeholder="{}" autocapitalize="off" spellcheck="false">)"
      R"(<button class="primary">Search</button></div>)"
      R"(<details{}><summary>Filter by machine</summary><div class="filters">)"
      R"(<label>System<select name="os">{}</select></label>{}{}</div></details></form>)",
      name, field_of(query, name), label, placeholder, filtered ? " open" : "",
      options({{"", "Any"}, {"linux", "Linux"}, {"windows", "Windows"}, {"macos", "macOS"}},
              lower(field_of(query, "os"))),
      Html::each(boxes, input),
      filtered ? html(R"(<a class="button" href="?">Clear</a>)") : Html());
}

}  // namespace tfget::inline server
