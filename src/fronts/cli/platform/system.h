// What the command needs of the operating system beyond the library's needs. posix.cpp or windows.cpp has each.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace dusknet {

// Bytes pass through the standard streams unchanged, and a write that cannot be done fails like any other.
void set_up_streams();
// The width of the terminal that standard error goes to: 0 if there is none, and very large if it is unknown.
int terminal_columns();

// From here on, requests to stop only set interrupted(), so that work can be finished and saved. A second Ctrl-C ends
// the program.
void stop_gently_on_signals();
bool interrupted();

// For Process. The pipe's read end comes first; neither is inherited unless it is made a standard stream.
std::array<int, 2> make_pipe();
// `streams` become its standard ones, where they are not -1. Returns 0 if it cannot be started.
std::intptr_t start_program(std::vector<std::string> words, const std::array<int, 3>& streams);
void end_program(std::intptr_t program);
// -1 while it runs. Once it has given a status, the program is forgotten.
int program_status(std::intptr_t program);

}  // namespace dusknet
