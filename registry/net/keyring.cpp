#include "registry/net/keyring.hpp"

#include "schema/base/json.hpp"
#include "schema/base/process.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {
namespace {

ProcessResult ask_keyring(Strings arguments, const std::string& user) {
  if (!user.empty()) {
    arguments.push_back(user);
  }
  // Its backends log in with what the user's variables hold.
  return run_process({.arguments = std::move(arguments),
                      .environment = {{"PYTHONIOENCODING", "utf-8"}},
                      .time_limit_seconds = 300,
                      .owns_secret = [](auto&&...) { return true; }});
}

std::string keyring_login(const std::string& program, const std::string& service,
                          const std::string& user) {
  const ProcessResult answer =
      ask_keyring({program, "--mode=creds", "--output=json", "get", service}, user);
  if (answer.succeeded()) {
    // No error may quote what it printed.
    return unless_error([&] {
             const Json json = Json::parse(answer.output, "");
             return json.view()["username"].str() + ":" + json.view()["password"].str();
           })
        .value_or("");
  }
  // Before its release 25.2 it gives only the password of a user who is named.
  const ProcessResult plain = answer.exit_code == 2 && !user.empty()
                                  ? ask_keyring({program, "get", service}, user)
                                  : answer;
  const Strings printed = lines(plain.output);
  return plain.succeeded() && !printed.empty() ? user + ":" + printed.front() : "";
}

}  // namespace

std::string login_from_keyring(const Strings& services, const std::string& user) {
  const auto program = find_program("keyring");
  for (const std::string& service : program && !user.starts_with('-') ? services : Strings()) {
    if (std::string login = keyring_login(program->string(), service, user); !login.empty()) {
      return login;
    }
  }
  return {};
}

}  // namespace tfget::inline net
