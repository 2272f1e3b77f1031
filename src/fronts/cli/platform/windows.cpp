#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <atomic>

#include "engine/core/error.h"
#include "fronts/cli/platform/system.h"

// The shells here leave *.jpg to the program, and this has the C runtime expand it.
extern "C" {
int _dowildcard = -1;
}

namespace dusknet {
namespace {

std::atomic<bool> asked_to_stop = false;

// On a thread of its own.
BOOL WINAPI on_request(DWORD event) {
  const bool first = !asked_to_stop.exchange(true);
  if (event == CTRL_CLOSE_EVENT) Sleep(INFINITE);  // the process ends when this returns, or after five seconds
  return first ? TRUE : FALSE;
}

// A program splits its own command line. Backslashes are literal, except before a quotation mark.
std::string as_argument(const std::string& word) {
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + '"';
}

}  // namespace

void set_up_streams() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  static const UINT earlier = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(earlier); });
  if (DWORD mode = 0; GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0)
    SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

int terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO console{};
  return GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &console) != 0 ? console.dwSize.X : 0;
}

void stop_gently_on_signals() { SetConsoleCtrlHandler(on_request, TRUE); }
bool interrupted() { return asked_to_stop; }

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (_pipe(ends.data(), 1 << 20, _O_BINARY | _O_NOINHERIT) != 0)
    fail(ErrorKind::io, {}, "cannot make a pipe: too many files are open");
  return ends;
}

std::intptr_t start_program(std::vector<std::string> words, const std::array<int, 3>& streams) {
  // The system would look in the current folder first, where a download may have left anything under that name.
  std::array<char, MAX_PATH> program{};
  const char* folders = std::getenv("PATH");
  if (folders == nullptr ||
      SearchPathA(folders, words[0].c_str(), ".exe", program.size(), program.data(), nullptr) - 1 >= program.size() - 1)
    return 0;
  std::string line;
  for (const std::string& word : words) line += as_argument(word) + ' ';
  std::array<HANDLE, 3> handles{};
  for (int stream = streams[0] < 0 ? 1 : 0; stream < 3; ++stream) {
    DuplicateHandle(GetCurrentProcess(),
                    reinterpret_cast<HANDLE>(_get_osfhandle(streams[stream] >= 0 ? streams[stream] : stream)),
                    GetCurrentProcess(), &handles[stream], 0, TRUE, DUPLICATE_SAME_ACCESS);
  }
  STARTUPINFOA setup{.cb = sizeof setup,
                     .dwFlags = STARTF_USESTDHANDLES,
                     .hStdInput = handles[0],
                     .hStdOutput = handles[1],
                     .hStdError = handles[2]};
  PROCESS_INFORMATION started{};
  const bool running = CreateProcessA(program.data(), line.data(), nullptr, nullptr, TRUE, CREATE_NEW_PROCESS_GROUP,
                                      nullptr, nullptr, &setup, &started) != 0;
  for (HANDLE handle : {handles[0], handles[1], handles[2], started.hThread}) {
    if (handle != nullptr) CloseHandle(handle);
  }
  return running ? reinterpret_cast<std::intptr_t>(started.hProcess) : 0;
}

void end_program(std::intptr_t program) { TerminateProcess(reinterpret_cast<HANDLE>(program), 1); }

int program_status(std::intptr_t program) {
  auto* const process = reinterpret_cast<HANDLE>(program);
  if (WaitForSingleObject(process, 0) == WAIT_TIMEOUT) return -1;
  DWORD status = 1;
  GetExitCodeProcess(process, &status);
  CloseHandle(process);
  return status > 255 ? 255 : static_cast<int>(status);
}

}  // namespace dusknet
