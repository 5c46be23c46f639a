// The front of each program in Scripts\. After it come a line `#!"PYTHON"` and a zip with a
// __main__.py, so it has that Python run this same file, and ends as Python does.

#include <windows.h>

enum { longest_path = 32768, longest_tail = 65536, zip_end_size = 22, not_started = 127 };

static wchar_t self[longest_path];
static wchar_t python[longest_path];
static wchar_t command[4 * longest_path];
static char tail[longest_tail];

static _Noreturn void give_up(const char* what, const char* subject, int length) {
  HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
  DWORD put = 0;
  WriteFile(errors, what, lstrlenA(what), &put, NULL);
  WriteFile(errors, subject, length, &put, NULL);
  WriteFile(errors, "\r\n", 2, &put, NULL);
  ExitProcess(not_started);
}

static DWORD read_tail(void) {
  HANDLE file = CreateFileW(self, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                            OPEN_EXISTING, 0, NULL);
  const DWORD size = GetFileSize(file, NULL);
  DWORD got = 0;
  SetFilePointer(file, size > longest_tail ? (LONG)(size - longest_tail) : 0, NULL, FILE_BEGIN);
  ReadFile(file, tail, longest_tail, &got, NULL);
  CloseHandle(file);
  return got;
}

static DWORD short_at(DWORD place) {
  return (DWORD)(BYTE)tail[place] | (DWORD)(BYTE)tail[place + 1] << 8U;
}

/// Returns the length of the path between the quotes, and points `start` at it.
static int find_python(const char** start) {
  const DWORD size = read_tail();
  // The zip's last record gives the size and the offset of its directory.
  const DWORD zip_size =
      size < zip_end_size ? size : zip_end_size + short_at(size - 10) + short_at(size - 6);
  if (zip_size + 2 >= size || tail[size - zip_size - 2] != '"') {
    give_up("this program does not say which Python runs it", "", 0);
  }
  const char* end = tail + size - zip_size - 2;
  for (*start = end; *start > tail && (*start)[-1] != '"';) {
    --*start;
  }
  return (int)(end - *start);
}

static const wchar_t* own_arguments(void) {
  const wchar_t* rest = GetCommandLineW();
  for (BOOL quoted = FALSE; *rest != 0 && (quoted || *rest > L' '); ++rest) {
    quoted ^= *rest == L'"';
  }
  return rest;
}

/// Python gets Ctrl-C too, and decides.
static BOOL WINAPI ignore(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

_Noreturn void launch(void) {
  GetModuleFileNameW(NULL, self, longest_path);
  const char* named = NULL;
  const int length = find_python(&named);
  MultiByteToWideChar(CP_UTF8, 0, named, length, python, longest_path - 1);
  const wchar_t* parts[] = {L"\"", python, L"\" \"", self, L"\"", own_arguments()};
  for (size_t i = 0; i < ARRAYSIZE(parts); ++i) {
    lstrcatW(command, parts[i]);
  }

  // Python ends if this is killed, but what Python starts does not.
  static JOBOBJECT_EXTENDED_LIMIT_INFORMATION limit;
  limit.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
  HANDLE job = CreateJobObjectW(NULL, NULL);
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limit, sizeof limit);
  SetConsoleCtrlHandler(ignore, TRUE);

  STARTUPINFOW options;
  GetStartupInfoW(&options);
  PROCESS_INFORMATION child;
  if (!CreateProcessW(python, command, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL, &options,
                      &child)) {
    give_up("cannot start ", named, length);
  }
  AssignProcessToJobObject(job, child.hProcess);
  ResumeThread(child.hThread);
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD code = not_started;
  GetExitCodeProcess(child.hProcess, &code);
  ExitProcess(code);
}
