/* Prints the objects in an image, through the C interface. */

#include <dusknet/c.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc != 4) {
    fputs("usage: detect_in_c CFG WEIGHTS IMAGE\n", stderr);
    return 2;
  }
  dusknet_model* model = NULL;
  dusknet_image* image = NULL;
  dusknet_object* objects = NULL;
  size_t count = 0;

  dusknet_status status = dusknet_model_load(argv[1], argv[2], "cpu", 0, &model);
  if (status == DUSKNET_OK) status = dusknet_image_load(argv[3], &image);
  if (status == DUSKNET_OK)
    status = dusknet_detect(model, image, dusknet_model_threshold(model), 0.45F, DUSKNET_FIT_AS_CFG, &objects, &count);
  if (status != DUSKNET_OK) fprintf(stderr, "%s\n", dusknet_last_error());
  for (size_t i = 0; i < count; ++i) {
    printf("class %d, score %.2f, centre %.3f %.3f\n", objects[i].class_id, objects[i].score, objects[i].x,
           objects[i].y);
  }

  dusknet_objects_free(objects);
  dusknet_image_free(image);
  dusknet_model_free(model);
  return status == DUSKNET_OK ? 0 : 1;
}
