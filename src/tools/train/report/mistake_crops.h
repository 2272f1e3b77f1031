// Mistakes as pictures in a page, and as rows of a table.
#pragma once

#include "tools/tasks/mistakes.h"

namespace dusknet {

// Begins a page that needs no other file, no script and no network.
std::string page_start(const std::string& title);

// A section for each kind, with crops of its first `most`.
std::string crops_html(const std::vector<Mistake>& mistakes, const Split& split, const std::vector<std::string>& names,
                       int most);

constexpr std::string_view kMistakesHeader =
    "kind,confidence,image,label_file,label,label_x,label_y,label_width,label_height,found,x,y,width,height\n";
std::string mistakes_csv(const std::vector<Mistake>& mistakes, const Split& split,
                         const std::vector<std::string>& names);

}  // namespace dusknet
