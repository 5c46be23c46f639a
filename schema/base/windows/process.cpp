#include <algorithm>
#include <array>
#include <cstdlib>

#include "schema/base/child.hpp"
#include "schema/base/exec.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {
namespace {

constexpr DWORD not_started = 127;

/// As the C runtime reads it back: backslashes are doubled only before a quote.
std::string as_argument(const std::string& argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\v\"") == std::string::npos) {
    return argument;
  }
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : argument) {
    quoted.append(c == '"' ? backslashes + 1 : 0, '\\').push_back(c);
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return quoted.append(backslashes, '\\') + '"';
}

std::wstring command_line_of(const Path& program, const Strings& arguments) {
  const bool is_batch = program.extension() == ".bat" || program.extension() == ".cmd";
  std::string line = "\"" + program.native() + "\"";
  for (const std::string& argument : std::span(arguments).subspan(1)) {
    if (is_batch && argument.find_first_of("\"%!^&|<>\r\n") != std::string::npos) {
      fail(ErrorKind::usage, "cmd.exe would not pass {} to the batch file {} as it is",
           quoted_input(argument), program.string());
    }
    line += " " + as_argument(argument);
  }
  return to_wide(line);
}

/// Names have no case, and Windows wants them in order.
std::map<std::string, std::wstring> own_variables() {
  std::map<std::string, std::wstring> entries;
  wchar_t* own = ::GetEnvironmentStringsW();
  for (std::wstring_view entry = own; !entry.empty(); entry = entry.end() + 1) {
    entries[upper(from_wide(entry.substr(0, entry.find(L'=', 1))))] = entry;
  }
  ::FreeEnvironmentStringsW(own);
  return entries;
}

std::wstring variables_of(const Command& command) {
  std::map<std::string, std::wstring> entries = own_variables();
  for (const auto& [name, value] : command.environment) {
    entries.erase(upper(name));
    if (value) {
      entries[upper(name)] = to_wide(name + "=" + *value);
    }
  }
  std::wstring block;
  for (const auto& [name, entry] : entries) {
    block.append(entry).push_back(L'\0');
  }
  return block + L'\0';
}

void set_limits(const Handle& job, DWORD flags) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limit{};
  limit.BasicLimitInformation.LimitFlags = flags;
  ::SetInformationJobObject(job.value, JobObjectExtendedLimitInformation, &limit, sizeof limit);
}

/// A process and its own children, which end with this object or this process unless let go.
class Job {
 public:
  /// With no `streams` it shares ours. Returns why it did not start.
  std::error_code start(const Path& program, const Command& command, std::span<HANDLE> streams) {
    STARTUPINFOEXW options{};
    options.StartupInfo.cb = sizeof options;
    SIZE_T size = 0;
    ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    std::vector<char> room(size);
    options.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room.data());
    ::InitializeProcThreadAttributeList(options.lpAttributeList, 1, 0, &size);
    DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    if (!streams.empty()) {
      // It gets no pipe that another thread has made for another child.
      ::UpdateProcThreadAttribute(options.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  static_cast<void*>(streams.data()), streams.size_bytes(), nullptr,
                                  nullptr);
      flags |= CREATE_NEW_PROCESS_GROUP;
    }
    const auto stream = [&](std::size_t place, DWORD own) {
      return streams.empty() ? ::GetStdHandle(own) : streams[place];
    };
    options.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    options.StartupInfo.hStdInput = stream(0, STD_INPUT_HANDLE);
    options.StartupInfo.hStdOutput = stream(1, STD_OUTPUT_HANDLE);
    options.StartupInfo.hStdError = stream(2, STD_ERROR_HANDLE);

    const Path whole = normal_path(program);
    // A program takes its own name as it was given, and few expect the long form.
    const std::wstring name =
        whole.string().size() < MAX_PATH ? to_wide(whole.native()) : system_path(whole);
    std::wstring line = command_line_of(whole, command.arguments);
    std::wstring variables = variables_of(command);
    const std::wstring folder = to_wide(command.folder.native());
    PROCESS_INFORMATION started{};
    const bool failed =
        ::CreateProcessW(name.c_str(), line.data(), nullptr, nullptr, TRUE, flags, variables.data(),
                         folder.empty() ? nullptr : folder.c_str(), &options.StartupInfo,
                         &started) == FALSE;
    const std::error_code cause = failed ? last_error() : std::error_code();
    ::DeleteProcThreadAttributeList(options.lpAttributeList);
    if (!failed) {
      m_process.value = started.hProcess;
      set_limits(m_job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK);
      ::AssignProcessToJobObject(m_job.value, m_process.value);
      ::ResumeThread(Handle(started.hThread).value);
    }
    return cause;
  }

  /// Its exit code, if it ends in time.
  std::optional<DWORD> wait(DWORD milliseconds) const {
    DWORD code = not_started;
    if (::WaitForSingleObject(m_process.value, milliseconds) == WAIT_TIMEOUT) {
      return std::nullopt;
    }
    ::GetExitCodeProcess(m_process.value, &code);
    return code;
  }

  void let_go() const { set_limits(m_job, 0); }

  /// It waits, since the files that the child had open may be about to be moved.
  void kill() const {
    ::TerminateJobObject(m_job.value, 1);
    ::TerminateProcess(m_process.value, 1);
    constexpr DWORD patience = 2000;
    wait(patience);
  }

 private:
  Handle m_job{::CreateJobObjectW(nullptr, nullptr)};
  Handle m_process;
};

/// One of a child's output streams.
struct Pipe {
  Pipe() {
    if (::CreatePipe(&reader.value, &writer.value, nullptr, limits::mib) == FALSE) {
      fail(ErrorKind::failure, "cannot make a pipe: {}", last_error().message());
    }
    ::SetHandleInformation(writer.value, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  }

  void drain(std::string& text) const {
    DWORD waiting = 0;
    if (::PeekNamedPipe(reader.value, nullptr, 0, nullptr, &waiting, nullptr) != FALSE &&
        waiting > 0) {
      std::string bytes(waiting, '\0');
      ::ReadFile(reader.value, bytes.data(), waiting, &waiting, nullptr);
      text.append(bytes, 0, waiting);
    }
  }

  Handle reader;
  Handle writer;
};

/// The signal that the same fault raises elsewhere, so that it is known by one name.
std::string signal_for(DWORD status) {
  static const std::map<DWORD, std::string> names = {
      {STATUS_ILLEGAL_INSTRUCTION, "SIGILL"},  {STATUS_PRIVILEGED_INSTRUCTION, "SIGILL"},
      {STATUS_ACCESS_VIOLATION, "SIGSEGV"},    {STATUS_STACK_OVERFLOW, "SIGSEGV"},
      {STATUS_IN_PAGE_ERROR, "SIGBUS"},        {STATUS_INTEGER_DIVIDE_BY_ZERO, "SIGFPE"},
      {STATUS_STACK_BUFFER_OVERRUN, "SIGABRT"}};
  return lookup(names, status).value_or("");
}

class WindowsChild final : public ChildProcess {
 public:
  explicit WindowsChild(const Command& command) {
    SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
    const Handle input(::CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                     &inherited, OPEN_EXISTING, 0, nullptr));
    std::array streams{input.value, m_output.writer.value, m_errors.writer.value};
    if (const auto cause = m_job.start(command.arguments.at(0), command, streams)) {
      m_complaint = fmt::format("cannot start {}: {}\n", command.arguments[0], cause.message());
    }
    m_output.writer.reset();
    m_errors.writer.reset();
  }
  WindowsChild(const WindowsChild&) = delete;
  WindowsChild& operator=(const WindowsChild&) = delete;
  ~WindowsChild() override { m_job.wait(0) ? m_job.let_go() : m_job.kill(); }

  bool has_ended(ProcessResult& result) override {
    const auto code = m_job.wait(0);
    result.errors += m_complaint;
    result.signal = signal_for(code.value_or(0));
    result.exit_code = result.signal.empty() ? static_cast<int>(code.value_or(0)) : 0;
    return code.has_value();
  }

  void collect(ProcessResult& result) override {
    m_output.drain(result.output);
    m_errors.drain(result.errors);
  }

  void wait() override { m_job.wait(10); }

 private:
  Pipe m_output;
  Pipe m_errors;
  Job m_job;
  std::string m_complaint;
};

Path program_for(const Command& command) {
  const Path name = command.arguments.at(0);
  const auto own = command.environment.find("PATH");
  const std::vector<Path> folders =
      own != command.environment.end() ? folders_in_list(own->second.value_or("")) : search_path();
  for (const Path& folder : name.has_parent_path() ? std::vector<Path>{""} : folders) {
    for (const char* ending : {".exe", ".com", ".bat", ".cmd"}) {
      if (Path program = (folder / name) += name.extension() == ending ? "" : ending;
          may_run(program)) {
        return program;
      }
    }
  }
  fail(ErrorKind::usage, "cannot start {}: there is no such program", name.string());
}

}  // namespace

Strings own_variable_names() {
  return keys_in(own_variables());
}

std::unique_ptr<ChildProcess> ChildProcess::start(const Command& command) {
  return std::make_unique<WindowsChild>(command);
}

// A process cannot be replaced, so this one waits. Ctrl-C reaches both, and here only sets a flag.
void become(const Command& command) {
  ::SetErrorMode(0);
  Job job;
  if (const auto cause = job.start(program_for(command), withholding_secrets(command), {})) {
    fail(ErrorKind::usage, "cannot start {}: {}", command.arguments[0], cause.message());
  }
  const DWORD code = job.wait(INFINITE).value_or(1);
  job.let_go();
  exit_at_once(static_cast<int>(code));
}

}  // namespace tfget::inline base
