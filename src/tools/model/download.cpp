#include "tools/model/download.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <random>
#include <thread>

#include "engine/core/platform/path.h"
#include "engine/core/platform/system.h"
#include "engine/core/text.h"
#include "tools/formats/escaping.h"
#include "tools/formats/files.h"
#include "tools/formats/sha256.h"

namespace dusknet {
namespace {

std::string variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::string(trimmed(value)) : otherwise;
}

std::string server(const char* name, const std::string& otherwise) {
  std::string address = variable(name, otherwise);
  if (address.ends_with('/')) address.pop_back();
  return address;
}

// A hub's name becomes part of a path and of an address, so it may hold only safe letters.
bool is_hub_name(std::string_view name) {
  return !name.empty() && name[0] != '.' &&
         lowered(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = text[i];
    if (byte == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2)
      i += 2;
    plain += static_cast<char>(byte);
  }
  return plain;
}

// A user and password move from the address to a header, so that no message or program's arguments can hold them.
Download download_of(const RemoteFile& file) {
  Download download{.address = file.address};
  if (!file.token.empty()) download.authorization = "Bearer " + file.token;
  if (const size_t at = file.address.rfind('@'); at != std::string::npos) {
    const size_t scheme = file.address.find("://"), first = scheme < at ? scheme + 3 : 0;
    download.authorization = "Basic " + base64(percent_decoded(file.address.substr(first, at - first)));
    download.address.erase(first, at + 1 - first);
  }
  return download;
}

bool has_hash(const std::string& path, const RemoteFile& file) {
  constexpr size_t kMostBytes = 128 << 20;  // of a pinned file
  return InputFile(path).size() <= kMostBytes && sha256(read_file(path, kMostBytes)) == file.sha256;
}

// Returns why it failed, or nothing. A connection that fails is tried three times, and a busy server four.
std::string transfer(const Fetch& fetch, const Download& download, bool is_on_hub) {
  constexpr int kOk = 200, kTooManyRequests = 429, kServerError = 500, kMostPause = 4;
  if (download.authorization.find_first_of("\r\n") != std::string::npos) return "HF_TOKEN has a line break in it";
  for (int pause = 1;; pause *= 2) {
    try {
      const int status = fetch(download);
      if (status == kOk) return "";
      if ((status != kTooManyRequests && status < kServerError) || pause > kMostPause)
        return formatted("the server answered {}{}", status,
                         is_on_hub && (status == 401 || status == 403) ? "; a private model needs HF_TOKEN" : "");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::io || pause == kMostPause) return error.what();
    }
    std::this_thread::sleep_for(std::chrono::seconds(pause));
  }
}

}  // namespace

std::string Downloader::on_disk(const RemoteFile& file, const std::function<void(const std::string&)>& read) const {
  const auto reads = [&](const std::string& path) {
    try {
      read(path);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const bool pinned = !file.sha256.empty();
  if (is_file(file.path)) {
    if (pinned && has_hash(file.path, file)) return file.path;
    if (reads(file.path)) {
      if (pinned) warn(located({file.path}, "is not the published file, but is whole, and is used in its place"));
      return file.path;
    }
    // It may be the user's own, so it is kept.
    warn(located({file.path}, "cannot be read, and is renamed to end in .unreadable"));
    replace_file(file.path, file.path + ".unreadable");
  }

  Download download = download_of(file);
  download.path = formatted("{}.{}.partial", file.path, std::random_device()());  // several runs may fetch at once
  const std::string offline = lowered(variable("HF_HUB_OFFLINE"));
  std::string failure;
  if (offline == "1" || offline == "true" || offline == "yes" || offline == "on") {
    failure = "HF_HUB_OFFLINE is set";
  } else if (!fetch) {
    failure = "the library downloads nothing unless Options has a fetch";
  } else {
    note(formatted("downloading {}", download.address));
    try {
      make_folder(Path(file.path).parent_path());
      failure = transfer(fetch, download, file.is_on_hub);
      if (failure.empty() && !(pinned ? has_hash(download.path, file) : reads(download.path)))
        failure = "what came is not that file, or is not whole";
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  if (failure.empty() && replace_file(download.path, file.path)) return file.path;
  std::remove(download.path.c_str());
  fail(ErrorKind::io, {}, "cannot get {} ({}); download {} and save it as {}", Path(file.path).filename().string(),
       failure.empty() ? "it cannot be put in the cache" : failure, download.address, file.path);
}

RemoteFile hub_file(const std::string& model, const std::string& name, const std::string& revision) {
  const std::string repository = model.substr(std::string_view("hf:").size());
  const std::vector<std::string_view> parts = split(repository, "/");
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_hub_name))
    fail(ErrorKind::argument, {}, "'{}' is not of the form hf:OWNER/NAME, as in hf:timm/resnet18.a1_in1k", model);
  return {.address = formatted("{}/{}/resolve/{}/{}", server("HF_ENDPOINT", "https://huggingface.co"), repository,
                               revision, name),
          .path = formatted("{}/dusknet/{}/{}", cache_folder(), repository, name),
          .token = variable("HF_TOKEN"),
          .is_on_hub = true};
}

RemoteFile release_file(const std::string& path, const std::string& cached_as) {
  return {.address = formatted("{}/{}", server("DUSKNET_MIRROR", "https://github.com"), path),
          .path = formatted("{}/dusknet/{}", cache_folder(), cached_as)};
}

}  // namespace dusknet
