#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "schema/base/child.hpp"
#include "schema/base/error.hpp"
#include "schema/base/exec.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline base {
namespace {

/// One of a child's output streams.
class Pipe {
 public:
  Pipe() {
    if (::pipe2(m_ends.data(), O_CLOEXEC) != 0) {
      fail(ErrorKind::failure, "cannot make a pipe: {}", std::strerror(errno));
    }
    ::fcntl(m_ends[0], F_SETFL, O_NONBLOCK);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(0);
    close(1);
  }

  int reader() const { return m_ends[0]; }
  int writer() const { return m_ends[1]; }
  void close_writer() { close(1); }

  void drain(std::string& text) {
    std::array<char, 65536> buffer;
    for (int round = 0; round < 32 && reader() >= 0; ++round) {
      const auto got = ::read(reader(), buffer.data(), buffer.size());
      if (got < 0) {
        break;
      }
      if (got == 0) {
        close(0);
      }
      text.append(buffer.data(), static_cast<std::size_t>(got));
    }
  }

 private:
  void close(std::size_t end) {
    if (m_ends[end] >= 0) {
      ::close(m_ends[end]);
    }
    m_ends[end] = -1;
  }
  std::array<int, 2> m_ends{-1, -1};
};

Strings environment_for(const Command& command) {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!command.environment.contains(std::string(cut(*entry, "=").first))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : command.environment) {
    if (value) {
      entries.push_back(name + "=" + *value);
    }
  }
  return entries;
}

std::vector<char*> pointers_to(Strings& strings) {
  auto pointers = mapped(strings, [](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

/// Libraries open sockets that a child would inherit, and then hold open.
void close_others_on_exec(long open_files) {
  constexpr long close_range_call = 436;  // Since Linux 5.11, and newer than some C libraries.
  constexpr unsigned on_exec = 4;
  if (::syscall(close_range_call, STDERR_FILENO + 1, ~0U, on_exec) != 0) {
    for (int handle = STDERR_FILENO + 1; handle < std::min(open_files, 65536L); ++handle) {
      ::fcntl(handle, F_SETFD, FD_CLOEXEC);
    }
  }
}

pid_t spawn(const Command& command, const Pipe& output, const Pipe& errors) {
  Strings arguments = command.arguments;
  Strings variables = environment_for(command);
  const auto argv = pointers_to(arguments);
  const auto envp = pointers_to(variables);
  const std::string complaint = fmt::format("cannot start {}\n", arguments.at(0));
  const long open_files = ::sysconf(_SC_OPEN_MAX);
  const pid_t id = ::fork();
  if (id < 0) {
    fail(ErrorKind::failure, "cannot start {}: {}", arguments[0], std::strerror(errno));
  }
  if (id > 0) {
    return id;
  }
  // Other threads may hold locks, so from here on only system calls are safe.
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  close_others_on_exec(open_files);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::dup2(output.writer(), STDOUT_FILENO);
  ::dup2(errors.writer(), STDERR_FILENO);
  if (command.folder.empty() || ::chdir(command.folder.c_str()) == 0) {
    ::execve(argv[0], argv.data(), envp.data());
  }
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  ::_exit(127);
}

std::string signal_name(int signal) {
  static const std::map<int, std::string> names = {
      {SIGILL, "SIGILL"},   {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},  {SIGFPE, "SIGFPE"},
      {SIGKILL, "SIGKILL"}, {SIGSEGV, "SIGSEGV"}, {SIGTERM, "SIGTERM"}};
  return lookup(names, signal).value_or(fmt::format("signal {}", signal));
}

/// The leader of a process group.
class PosixChild final : public ChildProcess {
 public:
  explicit PosixChild(const Command& command) : m_id(spawn(command, m_output, m_errors)) {
    m_output.close_writer();
    m_errors.close_writer();
  }
  PosixChild(const PosixChild&) = delete;
  PosixChild& operator=(const PosixChild&) = delete;
  ~PosixChild() override {
    if (m_ended) {
      return;
    }
    ::kill(-m_id, SIGKILL);
    ::kill(m_id, SIGKILL);
    // A process stuck in a GPU driver cannot be killed, so the wait for it is bounded.
    for (int tries = 0; tries < 200 && !reap(); ++tries) {
      ::usleep(10'000);
    }
  }

  bool has_ended(ProcessResult& result) override {
    if (reap() && WIFSIGNALED(m_status)) {
      result.signal = signal_name(WTERMSIG(m_status));
    } else if (m_ended) {
      result.exit_code = WEXITSTATUS(m_status);
    }
    return m_ended;
  }

  void collect(ProcessResult& result) override {
    m_output.drain(result.output);
    m_errors.drain(result.errors);
  }

  void wait() override {
    std::array<pollfd, 2> watched{{{m_output.reader(), POLLIN, 0}, {m_errors.reader(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), m_output.reader() < 0 && m_errors.reader() < 0 ? 1 : 50);
  }

 private:
  bool reap() { return m_ended = m_ended || ::waitpid(m_id, &m_status, WNOHANG) == m_id; }

  Pipe m_output;
  Pipe m_errors;
  pid_t m_id;
  int m_status = 0;
  bool m_ended = false;
};

}  // namespace

Strings own_variable_names() {
  Strings names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    names.emplace_back(cut(*entry, "=").first);
  }
  return names;
}

std::unique_ptr<ChildProcess> ChildProcess::start(const Command& command) {
  return std::make_unique<PosixChild>(command);
}

void become(const Command& command) {
  Strings arguments = command.arguments;
  Strings variables = environment_for(withholding_secrets(command));
  const auto argv = pointers_to(arguments);
  auto envp = pointers_to(variables);
  // Signals that are ignored would stay so in the new program.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  char** const own = std::exchange(environ, envp.data());
  ::execvp(argv[0], argv.data());
  const int problem = errno;
  environ = own;
  fail(ErrorKind::usage, "cannot start {}: {}", arguments[0], std::strerror(problem));
}

}  // namespace tfget::inline base
