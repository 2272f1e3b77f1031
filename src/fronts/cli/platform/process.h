// Another program, started without a shell. Ctrl-C at the terminal does not reach it: its owner decides how it ends.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace dusknet {

struct ProcessSetup {
  bool pipe_input = false, pipe_output = false;  // or else it reads nothing, and shares our output
  // Gets each line of its standard error, on another thread. Without this, it shares ours.
  std::function<void(const std::string&)> on_message = nullptr;
  const char* advice = "";  // if it is not installed
};

class Process {
 public:
  Process(const std::vector<std::string>& words, const ProcessSetup& setup);
  Process(const Process&) = delete;
  // Ends it, if it still runs.
  ~Process();

  // These say whether all the bytes got through.
  bool read(void* to, size_t bytes);
  bool write(const void* from, size_t bytes);
  // Any thread may call this, until wait() is called.
  void kill();
  // Closes its input, and returns its status once every message has been passed on. Meanwhile `should_stop` may end it.
  int wait(const std::function<bool()>& should_stop = nullptr);

 private:
  std::intptr_t process_ = 0;
  int input_ = -1, output_ = -1, status_ = -1;
  std::thread listener_;
};

}  // namespace dusknet
