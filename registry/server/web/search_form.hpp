#pragma once

#include "registry/server/core/request.hpp"
#include "registry/server/web/html.hpp"

namespace tfget::inline server {

/// The filters of `tfget search`, from a query that names them as its options do.
FilterText filter_in(const Fields& query);
bool has_filter(const Fields& query);

/// A form that asks for the page that it is on again: a text box named `name`, and the filters.
Html search_form(const Fields& query, std::string_view name, std::string_view label,
                 std::string_view placeholder);

}  // namespace tfget::inline server
