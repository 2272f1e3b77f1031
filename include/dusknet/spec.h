// A network's description, as data. A cfg is parsed into it and printed from it, and a program can build or edit one.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dusknet/api.h"

namespace dusknet {

/// docs/cfg.md has the sections and their keys. Nothing is checked against them until a network is built.
struct DUSKNET_API NetworkSpec {
  /// Where a section or a key stood in its file. Comments are only printed again, and decide nothing.
  struct Origin {
    int line = 0;              ///< 0 if it was not in a file.
    std::string above = {};    ///< The comments and blank lines before it, each with its line end.
    std::string comment = {};  ///< The one on its own line, from its # on.
  };

  struct DUSKNET_API Key {
    Key(std::string key, std::string_view text) : name(std::move(key)), value(text) {}
    Key(std::string key, std::integral auto number) : Key(std::move(key), std::to_string(number)) {}
    Key(std::string key, float number);
    Key(std::string key, double number);

    std::string name, value;
    Origin origin;
  };

  struct DUSKNET_API Section {
    std::string name;  ///< Without brackets, as in "convolutional".
    std::vector<Key> keys = {};
    /// The layers that it reads, numbered from 0; the network's input is -1. A cfg's layers= and from= are parsed into
    /// these, and printed from them.
    std::vector<int> inputs = {};
    /// Its parameters, if the description has them: "weights", "bias", "gamma", "rolling_mean", "rolling_variance".
    /// Their values are in the order of Network::parameter().
    std::map<std::string, std::vector<float>> tensors = {};
    Origin origin = {};

    /// Null if there is none.
    const Key* find(std::string_view key) const;
    bool has(std::string_view key) const { return find(key) != nullptr; }
    /// Changes their values, or adds them.
    void set(const std::vector<Key>& changed);
  };

  using OnWarning = std::function<void(const std::string&)>;
  static NetworkSpec parse(std::string_view cfg, const std::string& file = "<cfg in memory>",
                           const OnWarning& on_warning = nullptr);
  static NetworkSpec load(const std::string& cfg_path, const OnWarning& on_warning = nullptr);

  /// Appends a layer, and returns its number. With no `inputs`, it reads what its keys say, as in a cfg. If it is no
  /// [route] and its first input is not the last layer, a [route] from that input is put before it.
  int add(Section layer);
  /// As a cfg, without the tensors.
  std::string text() const;

  Section net = {"net"};
  std::vector<Section> layers = {};
  std::string file = "<network in memory>";  ///< For messages.
  std::string last_comments = {};
};

}  // namespace dusknet
