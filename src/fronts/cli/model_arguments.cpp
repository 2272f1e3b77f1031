#include "fronts/cli/model_arguments.h"

#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "fronts/cli/platform/process.h"
#include "fronts/cli/platform/system.h"

namespace dusknet {

static int fetch_with_curl(const Download& download) {
  // One lost reply from a name server takes 5 seconds, so a connection gets far longer.
  // A header that curl reads from its input is in no list of processes, and is not sent on to another host.
  constexpr const char* kOptions =
      "curl --location --globoff --proto =http,https --connect-timeout 20 --speed-limit 100 --speed-time 30 "
      "--max-filesize 2000000000 --silent --show-error --write-out %{http_code} --header @-";
  const std::vector<std::string_view> options = split(kOptions, " ");
  std::vector<std::string> words(options.begin(), options.end());
  words.insert(words.end(), {"--output", download.path, "--url", download.address});
  std::string complaint;
  Process curl(words, {.pipe_input = true, .pipe_output = true, .on_message = [&](const std::string& line) {
                         append_item(complaint, line, " ");
                       }});
  const std::string header =
      download.authorization.empty() ? "" : formatted("Authorization: {}\n", download.authorization);
  curl.write(header.data(), header.size());
  const int status = curl.wait(interrupted);
  std::string code(3, '0');
  if (status != 0 || !curl.read(code.data(), code.size()))
    fail(interrupted() ? ErrorKind::argument : ErrorKind::io, {}, "{}",
         interrupted() ? "it was interrupted" : complaint);
  return static_cast<int>(parse_number(code).value_or(0));
}

Options console_options() { return {.on_warning = warn, .fetch = fetch_with_curl}; }

ModelFiles ModelArguments::files() const {
  ModelFiles found = find_model(path, weights, options, note);
  if (task) found.task = task;
  return found;
}

}  // namespace dusknet
