#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "engine/core/error.h"
#include "fronts/cli/platform/system.h"

namespace dusknet {
namespace {

std::atomic<bool> asked_to_stop = false;

void on_request(int received) {
  static std::atomic<time_t> first = 0;  // `timeout` and others send one request twice
  if (!asked_to_stop.exchange(true)) first = time(nullptr);
  if (time(nullptr) > first + 1) std::_Exit(128 + received);
}

}  // namespace

void set_up_streams() {
  for (const int number : {SIGXFSZ, SIGPIPE}) std::signal(number, SIG_IGN);
}

int terminal_columns() {
  if (isatty(STDERR_FILENO) == 0) return 0;
  winsize terminal{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0 ? terminal.ws_col : 1 << 20;
}

void stop_gently_on_signals() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, on_request);
  // How a limit on CPU time, and a cluster's scheduler, give warning.
  for (const int number : {SIGXCPU, SIGUSR1, SIGUSR2}) std::signal(number, [](int) { asked_to_stop = true; });
  // A closed terminal, unless nohup has asked for that to be ignored.
  if (std::signal(SIGHUP, [](int) { asked_to_stop = true; }) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

bool interrupted() { return asked_to_stop; }

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) fail(ErrorKind::io, {}, "cannot make a pipe: too many files are open");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
#ifdef F_SETPIPE_SZ
  fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);  // a frame then crosses in a few turns, not in fifty
#endif
  return ends;
}

std::intptr_t start_program(std::vector<std::string> words, const std::array<int, 3>& streams) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  const std::array<int, 2> failure = make_pipe();  // which closes without a word if the program starts
  const pid_t child = fork();
  if (child == 0) {
    setpgid(0, 0);
#ifdef __linux__
    // If we are killed, a program that reads from us sees its input end, and finishes its file. Any other would go on.
    if (streams[0] < 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    if (streams[0] < 0) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
    for (int stream = 0; stream < 3; ++stream) {
      if (streams[stream] >= 0) dup2(streams[stream], stream);
    }
    execvp(arguments[0], arguments.data());
    _exit(static_cast<int>(write(failure[1], "!", 1)));
  }
  close(failure[1]);
  char sign = 0;
  const bool started = child > 0 && read(failure[0], &sign, 1) <= 0;
  close(failure[0]);
  if (child > 0 && !started) waitpid(child, nullptr, 0);
  return started ? child : 0;
}

void end_program(std::intptr_t program) { kill(static_cast<pid_t>(program), SIGKILL); }

int program_status(std::intptr_t program) {
  int status = 0;
  if (waitpid(static_cast<pid_t>(program), &status, WNOHANG) == 0) return -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace dusknet
