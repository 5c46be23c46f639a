#pragma once

#include "registry/server/core/request.hpp"

namespace tfget::inline server {

/// The projects, or the builds that a search finds.
ServerResponse home_page(ServerRequest& request);
ServerResponse project_page(ServerRequest& request);
ServerResponse build_page(ServerRequest& request);
/// The form, and once that is posted, every build judged on the pasted machine.
ServerResponse check_page(ServerRequest& request);
ServerResponse wanted_page(ServerRequest& request);
/// The enrolled hosts, and what each would get.
ServerResponse fleet_page(ServerRequest& request);
/// Storage, tokens and the audit log.
ServerResponse admin_page(ServerRequest& request);
/// Who is signed in.
ServerResponse account_page(ServerRequest& request);
/// The two ends of signing in at the registry's issuer, and signing out.
ServerResponse start_login(ServerRequest& request);
ServerResponse finish_login(ServerRequest& request);
ServerResponse sign_out(ServerRequest& request);

/// The normal form of the project's name in the path; a 404 unless the registry holds it.
std::string project_in_path(const ServerRequest& request, const RegistrySnapshot& snapshot);

}  // namespace tfget::inline server
