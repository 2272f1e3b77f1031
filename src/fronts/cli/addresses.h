// The secrets in streams' addresses.
#pragma once

#include <string>

namespace dusknet {

// With *** for the user and password, for every value after an '=', and for each part of the path that could be a key.
// It also does so for an address with a slip in it. Any other word is unchanged.
std::string without_secrets(const std::string& word);
// A message, with those of `word` hidden wherever they appear.
std::string without_secrets_of(const std::string& word, std::string message);

// Throws if a part of its password would be taken for the host, and be sent out to be looked up.
void require_clear_host(const std::string& address);

}  // namespace dusknet
