#include "fronts/cli/addresses.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/core/file.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// What follows the scheme, with however many slashes were typed.
std::string_view after_scheme(std::string_view word) {
  const size_t slash = word.find_first_of("/\\"), colon = word.find(':');
  if (slash == kNowhere || slash > word.find('@') || colon + 1 < slash) return word;
  return word.substr(std::min(word.find_first_not_of("/\\", slash), word.size()));
}

// Up to the last '@', unless that is in the path of an address that has no password.
std::string_view user_and_password(std::string_view rest) {
  const size_t at = rest.rfind('@');
  return at == kNowhere || rest.find('/') < std::min(rest.find(':'), rest.find('@')) ? "" : rest.substr(0, at);
}

std::vector<std::string_view> secrets_of(const std::string& word) {
  const std::string_view rest = after_scheme(word), user = user_and_password(rest);
  const bool has_scheme = word.find(":/") != kNowhere && word.find(':') > 1;  // not a drive's letter
  if ((!has_scheme && user.find(':') == kNowhere) || word.starts_with("hf:") || is_file(word) || is_folder(word))
    return {};
  std::vector<std::string_view> secrets;
  if (!user.empty()) secrets.push_back(user);
  const std::string_view place = rest.substr(user.size()), path = place.substr(0, place.find_first_of("?="));
  const std::vector<std::string_view> parts = split(path, "/");
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string_view name = parts[i].substr(0, parts[i].rfind('.'));
    const bool has_digit = name.find_first_of("0123456789") != kNowhere;
    if (name.size() >= (has_digit ? 8 : 12) || (word.find("rtmp") < word.find(':') && i > 1)) secrets.push_back(name);
  }
  for (const std::string_view part : split(place, "&")) {
    if (const size_t equals = part.find('='); equals != kNowhere) secrets.push_back(part.substr(equals + 1));
  }
  return secrets;
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (size_t at = 0; !old.empty() && (at = text.find(old, at)) != kNowhere; at += with.size())
    text.replace(at, old.size(), with);
}

}  // namespace

std::string without_secrets(const std::string& word) {
  std::string shown;
  size_t done = 0;
  for (const std::string_view secret : secrets_of(word)) {
    const auto start = static_cast<size_t>(secret.data() - word.data());
    shown += word.substr(done, start - done) + "***";
    done = start + secret.size();
  }
  return shown + word.substr(done);
}

std::string without_secrets_of(const std::string& word, std::string message) {
  const std::vector<std::string_view> secrets = secrets_of(word);
  if (secrets.empty()) return message;
  replace_all(message, word, without_secrets(word));
  // The address may have been cut up or tidied as a path. Shorter pieces would match the message's own words.
  constexpr size_t kLeastPiece = 4;
  for (const std::string_view secret : secrets) {
    if (secret.size() >= kLeastPiece) replace_all(message, secret, "***");
    for (const std::string_view piece : split(secret.substr(secret.find(':') + 1), ":/@?#"))
      replace_all(message, piece.size() >= kLeastPiece ? piece : "", "***");
  }
  return message;
}

void require_clear_host(const std::string& address) {
  if (user_and_password(after_scheme(address)).find_first_of("@/?#") == kNowhere) return;
  fail(ErrorKind::argument, {without_secrets(address)},
       "has a sign that could end its password or its host; in a password, write @ as %40, / as %2F, ? as %3F and # as "
       "%23, and in a path, write @ as %40");
}

}  // namespace dusknet
