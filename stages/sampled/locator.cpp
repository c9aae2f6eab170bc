#include "stages/sampled/locator.h"

namespace tracedec::sampled {

const Location& Locator::locate(const AddressSpace& space, std::uint64_t address) {
  const Mapping mapping = space.find(address).value_or(Mapping{.start = address, .image = nowhere_});
  const Location*& known = known_[mapping.image][mapping.offset_of(address)];
  if (known == nullptr) known = &symbols_.locate(mapping.image, mapping.offset_of(address));
  return *known;
}

SampleSource::Visitor Locator::locating(const Visitor& visit) {
  return [this, &visit, stack = std::vector<const Location*>()](const RecordedSample& sample) mutable {
    if (!is_selected_(sample)) return;
    const AddressSpace& space = code_.space(sample.in_guest ? guest_pid : sample.pid, sample.moment);
    stack.clear();
    for (std::size_t i = sample.stack.size(); i-- > 0;) stack.push_back(&locate(space, sample.stack[i]));
    for (std::size_t i = sample.places.size(); i-- > 0;) stack.push_back(&places_.locate(*sample.places[i]));
    // Each CPU has an idle thread of its own.
    const std::int64_t which =
        sample.tid == 0 ? std::int64_t{sample.cpu} : threads_.life(sample.tid, sample.moment);
    const auto key = sample.tid != unknown_id ? std::tuple(sample.tid, which, std::string_view())
                                              : std::tuple(sample.tid, std::int64_t{sample.pid}, sample.comm);
    const std::uint32_t thread = thread_numbers_.try_emplace(key, thread_numbers_.size()).first->second;
    const std::string_view comm =
        sample.comm.empty() ? threads_.comm(sample.tid, sample.moment) : sample.comm;
    visit({sample, source_.events[sample.event], thread, comm, stack});
  };
}

}  // namespace tracedec::sampled
