// The least that reading XML with expat costs: it parses a file, counts its elements and keeps nothing.

#include <cstdint>
#include <fstream>
#include <iostream>

#include <expat.h>

int main(int count, char** arguments) {
  std::ifstream file(count == 2 ? arguments[1] : "", std::ios::binary);
  if (!file) {
    std::cerr << "usage: expat-count FILE\n";
    return 2;
  }
  constexpr int piece = 256 * 1024;
  std::uint64_t elements = 0;
  XML_Parser parser = XML_ParserCreate(nullptr);
  XML_SetUserData(parser, &elements);
  XML_SetStartElementHandler(
      parser, [](void* sum, const char*, const char**) { ++*static_cast<std::uint64_t*>(sum); });
  bool is_sound = true;
  while (file && is_sound) {
    file.read(static_cast<char*>(XML_GetBuffer(parser, piece)), piece);
    is_sound = XML_ParseBuffer(parser, static_cast<int>(file.gcount()), file ? 0 : 1) == XML_STATUS_OK;
  }
  XML_ParserFree(parser);
  std::cout << elements << '\n';
  return is_sound ? 0 : 1;
}
