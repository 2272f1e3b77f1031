#include "fronts/cli/platform/process.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "engine/core/error.h"
#include "fronts/cli/platform/system.h"

namespace dusknet {
namespace {

constexpr int kReadEnd = 0, kWriteEnd = 1;

template <class Byte, class Move>
bool move_all(int file, Byte* bytes, size_t count, Move move) {
  while (count > 0) {
    const auto moved = move(file, bytes, static_cast<unsigned>(std::min<size_t>(count, 1 << 30)));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    bytes += moved;
    count -= moved;
  }
  return true;
}

void pass_lines(int file, const std::function<void(const std::string&)>& take) {
  std::FILE* stream = fdopen(file, "rb");
  std::string line;
  for (int letter = 0; (letter = std::fgetc(stream)) != EOF;) {
    if (letter == '\n') take(std::exchange(line, {}));
    if (letter != '\n' && letter != '\r') line += static_cast<char>(letter);
  }
  std::fclose(stream);
}

void close_if_open(int& file) {
  if (file >= 0) close(std::exchange(file, -1));
}

}  // namespace

Process::Process(const std::vector<std::string>& words, const ProcessSetup& setup) {
  constexpr std::array kNone{-1, -1};
  auto input = setup.pipe_input ? make_pipe() : kNone, output = setup.pipe_output ? make_pipe() : kNone,
       errors = setup.on_message ? make_pipe() : kNone;
  process_ = start_program(words, {input[kReadEnd], output[kWriteEnd], errors[kWriteEnd]});
  for (int* theirs : {&input[kReadEnd], &output[kWriteEnd], &errors[kWriteEnd]}) close_if_open(*theirs);
  if (process_ == 0) {
    for (int* ours : {&input[kWriteEnd], &output[kReadEnd], &errors[kReadEnd]}) close_if_open(*ours);
    fail(ErrorKind::io, {}, "the {} program is not installed{}", words[0], setup.advice);
  }
  input_ = input[kWriteEnd];
  output_ = output[kReadEnd];
  if (setup.on_message) listener_ = std::thread(pass_lines, errors[kReadEnd], setup.on_message);
}

Process::~Process() {
  kill();
  wait();
  close_if_open(output_);
}

bool Process::read(void* to, size_t bytes) { return move_all(output_, static_cast<char*>(to), bytes, ::read); }
bool Process::write(const void* from, size_t bytes) {
  return move_all(input_, static_cast<const char*>(from), bytes, ::write);
}

void Process::kill() {
  if (status_ < 0) end_program(process_);
}

int Process::wait(const std::function<bool()>& should_stop) {
  close_if_open(input_);
  while (status_ < 0 && (status_ = program_status(process_)) < 0) {
    if (should_stop && should_stop()) kill();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (listener_.joinable()) listener_.join();
  return status_;
}

}  // namespace dusknet
