// usage: tracedec-manuals FOLDER

#include <cstdio>
#include <filesystem>
#include <fstream>

#include "cli/manuals/manuals.h"

int main(int argc, char** argv) {
  using namespace tracedec::cli;
  if (argc != 2) return 2;
  const CommandHelp program = describe_program();
  for (const auto& [name, write] :
       {std::pair("tracedec.1", &manual_page), std::pair("tracedec.bash", &bash_completion),
        std::pair("_tracedec", &zsh_completion), std::pair("tracedec.fish", &fish_completion)}) {
    if (std::ofstream(std::filesystem::path(argv[1]) / name) << write(program) << std::flush) continue;
    std::perror(name);
    return 1;
  }
}
