// The targets that replace one file of a specimen. An input's first byte picks the file, its second the
// command, and the rest is the file.

#include "support/files.h"

#include <map>

#include "common/specimen.h"
#include "targets/target.h"

namespace tracedec::fuzz {
namespace {

namespace fs = std::filesystem;

class FileTarget final : public Target {
 public:
  FileTarget(std::string_view name, const fs::path& specimens) {
    for (const Specimen& specimen : Specimen::read_all(specimens)) {
      const fs::path copy = scratch_.path() / specimen.folder.filename();
      for (const Specimen::Part& part : specimen.parts) {
        if (part.target != name) continue;
        if (!fs::exists(copy)) specimen.copy_to(copy);
        files_.push_back(
            {specimen, copy / part.path, test::read_file(copy / part.path), specimen.arguments_for(copy)});
      }
    }
  }

  bool has_files() const { return !files_.empty(); }

  void test(std::string_view input) override {
    if (input.size() < 2) return;
    File& file = files_[static_cast<std::uint8_t>(input[0]) % files_.size()];
    const std::string_view command = file.specimen.command(static_cast<std::uint8_t>(input[1]));
    const auto [request, is_new] = file.requests.try_emplace(command);
    if (is_new) request->second = parse(command, file.arguments);
    write_file(file.path, input.substr(2));
    run(request->second);
    write_file(file.path, file.original);
  }

 private:
  struct File {
    Specimen specimen;
    fs::path path;
    std::string original;
    std::vector<std::string> arguments;
    std::map<std::string_view, cli::Request> requests{};
  };

  test::ScratchFolder scratch_;
  std::vector<File> files_;
};

}  // namespace

std::unique_ptr<Target> make_file_target(std::string_view name, const fs::path& specimens) {
  auto target = std::make_unique<FileTarget>(name, specimens);
  return target->has_files() ? std::move(target) : nullptr;
}

}  // namespace tracedec::fuzz
