#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/specimen.h"
#include "generator/bytes.h"

namespace tracedec::fuzz {

/// The folder that is being filled: specimens, below seeds/ the first inputs of each target, and below
/// damaged/ some mutations of those.
class Collection {
 public:
  explicit Collection(std::filesystem::path home) : home_(std::move(home)) {}

  /// Makes a specimen's folder if need be.
  std::filesystem::path folder(const std::string& name) const;
  /// Runs a shell command in there.
  void shell(const std::string& name, const std::string& command) const;

  /// Once its files are written. A part that is a folder stands for all files below it.
  void add(const std::string& name, const std::string& arguments,
           const std::vector<Specimen::Part>& parts) const;
  void add_seed(const std::string& target, std::string_view input);
  /// For the parts of all specimens.
  void add_file_seeds();

 private:
  std::filesystem::path home_;
  std::size_t seeds_ = 0;
};

inline std::string text_of(generator::ByteView bytes) { return {bytes.begin(), bytes.end()}; }

// Each may build on those before it.
void add_generated(Collection& collection);
void add_streams(Collection& collection);
void add_systems(Collection& collection);
void add_images(Collection& collection);
void add_profilers(Collection& collection);
void add_containers(Collection& collection);

}  // namespace tracedec::fuzz
