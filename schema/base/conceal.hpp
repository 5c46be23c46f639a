#pragma once

namespace tfget::inline base {

/// Takes the secrets out of what other processes can read of this one: its command line, as `ps`
/// shows it, and on Linux the variables that it started with. The arguments of `main` must have
/// been copied, and no thread started. Variables keep their values for this process.
void conceal_own_secrets(int count, char** values);

}  // namespace tfget::inline base
