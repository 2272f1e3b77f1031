#include "engine/core/platform/path.h"

#include "support/checks.h"

namespace dusknet {
namespace {

TEST_CASE("a path keeps its text, whatever the bytes") {
  CHECK((Path("größe") / "猫.jpg").string() == "größe/猫.jpg");
  CHECK(Path("gr\xF6/a.jpg").filename().string() == "a.jpg");
#ifdef _WIN32
  const Path shared = R"(\\nas\share\a\..\b.jpg)";
  CHECK(shared.parent_path().string() == "//nas/share/a/..");
  CHECK(made_absolute(shared).lexically_normal().string() == "//nas/share/b.jpg");
  CHECK((Path("//nas/share") / "x").string() == "//nas/share/x");
#endif
}

}  // namespace
}  // namespace dusknet
