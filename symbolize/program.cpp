#include "symbolize/program.h"

#include "core/block_table.h"
#include "symbolize/arm.h"
#include "symbolize/x86.h"

namespace tracedec {

Result<std::unique_ptr<Program>> Program::load(const Sideband& sideband,
                                               const std::vector<ImageOption>& images, SearchPaths paths) {
  paths.used = std::make_shared<UsedFiles>();  // Those of another program may be gone.
  auto program = std::make_unique<Program>(std::move(paths));
  std::vector<Mapping> given;
  for (const ImageOption& image : images) {
    const auto mappings = program->images_.add(image);
    if (!mappings) return mappings.error();
    given.insert(given.end(), mappings->begin(), mappings->end());
  }
  auto kernel = kernel::load(sideband, program->images_, program->load_warnings_);
  if (!kernel) return kernel.error();
  program->switch_address_ = kernel->switch_address;
  const auto text_start = kernel->text_start;
  program->history_.emplace(sideband, given, std::move(*kernel), program->images_, program->load_warnings_);
  program->nowhere_ = program->images_.add(Image{});
  program->images_.hide(program->nowhere_);
  program->places_.emplace(program->images_, program->symbolizer_, program->space(unknown_id, 0),
                           program->nowhere_, text_start);
  return program;
}

Image Program::look_for(const std::string& path, const std::string& build_id) {
  Image image{.path = path, .build_id = build_id};
  if (auto file = find_image(image, images_.paths())) images_.keep(std::move(file));
  return image;
}

std::optional<Instruction> Program::instruction(Isa isa, Bytes bytes) const {
  return is_arm(isa) ? arm::decode(isa, bytes) : x86::decode(isa, bytes);
}

}  // namespace tracedec
