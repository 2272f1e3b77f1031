#include "dusknet/c.h"

#include "support/rig.h"

namespace dusknet {
namespace {

TEST_CASE("the C interface classifies, resizes and runs raw tensors") {
  dusknet_model *model = nullptr, *larger = nullptr;
  REQUIRE(dusknet_model_from_memory(cfg_text("[net] width=2 height=2 channels=3 [avgpool]").c_str(), nullptr, 0,
                                    nullptr, 1, &model) == DUSKNET_OK);
  REQUIRE(dusknet_model_resize(model, 6, 4, &larger) == DUSKNET_OK);
  dusknet_model_free(model);
  CHECK((dusknet_model_width(larger) == 6 && dusknet_model_height(larger) == 4 && dusknet_model_classes(larger) == 3));

  const std::uint8_t pixel[] = {255, 0, 51};
  dusknet_image* image = nullptr;
  REQUIRE(dusknet_image_from_pixels(pixel, 3, 1, 1, DUSKNET_BGR, 0, &image) == DUSKNET_OK);
  dusknet_object* objects = nullptr;
  size_t count = 0;
  REQUIRE(dusknet_classify(larger, image, 2, &objects, &count) == DUSKNET_OK);
  CHECK((count == 2 && objects[0].class_id == 2 && objects[1].score == doctest::Approx(0.2)));
  dusknet_objects_free(objects);
  CHECK(dusknet_detect(larger, image, 0.25F, 0.45F, DUSKNET_FIT_AS_CFG, &objects, &count) == DUSKNET_ERROR_ARGUMENT);
  CHECK((objects == nullptr && count == 0));

  const float values[] = {1, 3, 0, 0, -4, 2};
  int shape[] = {1, 3, 1, 2};
  dusknet_tensors* outputs = nullptr;
  REQUIRE(dusknet_forward(larger, values, shape, &outputs) == DUSKNET_OK);
  const float* averages = dusknet_tensors_get(outputs, 0, shape);
  CHECK((Values(averages, averages + 3) == Values{2, 0, -1} && shape[3] == 1 &&
         dusknet_tensors_get(outputs, 1, shape) == nullptr));
  dusknet_tensors_free(outputs);
  dusknet_image_free(image);
  dusknet_model_free(larger);
}

TEST_CASE("the C interface turns every failure into a status and a message") {
  dusknet_model* model = nullptr;
  CHECK(dusknet_model_load("absent.cfg", "absent.weights", "cpu", 0, &model) == DUSKNET_ERROR_IO);
  CHECK_HAS(dusknet_last_error(), "absent.cfg");
  CHECK(dusknet_model_from_memory("[net]\nwidth=x", nullptr, 0, nullptr, 0, &model) == DUSKNET_ERROR_CFG);
  CHECK(dusknet_model_load(nullptr, "", nullptr, 0, &model) == DUSKNET_ERROR_ARGUMENT);
  CHECK(dusknet_model_load("", "", nullptr, 0, nullptr) == DUSKNET_ERROR_ARGUMENT);
  dusknet_image* image = nullptr;
  CHECK(dusknet_image_decode("GIF89a", 6, &image) == DUSKNET_ERROR_IMAGE);
}

}  // namespace
}  // namespace dusknet
