// Writes a small recording of every format, and the seeds of the fuzz targets.

#include <cstdio>

#include "specimens/collection.h"

int main(int argc, char** argv) {
  using namespace tracedec::fuzz;
  try {
    if (argc != 2 || std::filesystem::exists(argv[1])) {
      std::fputs("usage: tracedec-specimens NEW_FOLDER\n", stderr);
      return 2;
    }
    Collection collection(std::filesystem::absolute(argv[1]));
    for (const auto add :
         {add_generated, add_streams, add_systems, add_images, add_profilers, add_containers})
      add(collection);
    collection.add_file_seeds();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracedec-specimens: %s\n", error.what());
    return 1;
  }
}
