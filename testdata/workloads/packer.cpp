// Compresses made-up text with LZ77 and an adaptive binary range coder, unpacks it and compares. It has
// tight loops whose branches depend on data, and few calls. Usage: packer [ROUNDS]

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t text_size = 1024;
constexpr std::size_t min_match = 3;
constexpr std::size_t max_match = 63;

Bytes make_text(std::minstd_rand& random) {
  std::array<Bytes, 40> words;
  for (Bytes& word : words) {
    word.resize(2 + random() % 8);
    for (std::uint8_t& letter : word) letter = static_cast<std::uint8_t>('a' + random() % 26);
  }
  Bytes text;
  while (text.size() < text_size) {
    const std::size_t commonest = 1 + random() % words.size();
    for (const std::uint8_t letter : words[random() % commonest]) text.push_back(letter);
    text.push_back(random() % 8 == 0 ? '\n' : ' ');
  }
  text.resize(text_size);
  return text;
}

/// The chance that a bit is 1, in 4096ths.
struct Chance {
  void learn(bool bit) { value = bit ? value + ((4096 - value) >> 4) : value - (value >> 4); }
  std::uint32_t value = 2048;
};

class Range {
 protected:
  std::uint32_t middle(Chance chance) const { return low + (high - low) / 4096 * chance.value; }
  bool top_byte_settled() const { return (low ^ high) >> 24 == 0; }

  void narrow(Chance& chance, bool bit) {
    const std::uint32_t split = middle(chance);
    if (bit) {
      high = split;
    } else {
      low = split + 1;
    }
    chance.learn(bit);
  }

  std::uint8_t shift() {
    const auto top = static_cast<std::uint8_t>(low >> 24);
    low <<= 8;
    high = high << 8 | 0xff;
    return top;
  }

  std::uint32_t low = 0;
  std::uint32_t high = UINT32_MAX;
};

class Writer : Range {
 public:
  bool code(Chance& chance, bool bit) {
    narrow(chance, bit);
    while (top_byte_settled()) bytes_.push_back(shift());
    return bit;
  }

  Bytes finish() {
    for (int i = 0; i < 4; ++i) bytes_.push_back(shift());
    return bytes_;
  }

 private:
  Bytes bytes_;
};

class Reader : Range {
 public:
  explicit Reader(const Bytes& bytes) : next_(bytes.data()) {
    for (int i = 0; i < 4; ++i) window_ = window_ << 8 | *next_++;
  }

  bool code(Chance& chance, bool /*unknown*/) {
    const bool bit = window_ <= middle(chance);
    narrow(chance, bit);
    for (; top_byte_settled(); shift()) window_ = window_ << 8 | *next_++;
    return bit;
  }

 private:
  const std::uint8_t* next_;
  std::uint32_t window_ = 0;
};

template <std::size_t Bits>
struct NumberModel {
  template <typename Coder>
  std::size_t code(Coder& coder, std::size_t number = 0) {
    std::size_t node = 1;
    for (std::size_t bit = Bits; bit-- > 0;)
      node = 2 * node + coder.code(tree[node], (number >> bit & 1) != 0);
    return node - tree.size();
  }

  std::array<Chance, std::size_t{1} << Bits> tree{};
};

struct Model {
  NumberModel<6> length;  ///< 0 stands for a literal.
  NumberModel<8> literal;
  NumberModel<10> distance;
};

struct Match {
  std::size_t length = 0;
  std::size_t distance = 0;
};

class MatchFinder {
 public:
  /// Must be asked about each position in turn.
  Match longest(const Bytes& text, std::size_t at) {
    Match best;
    if (at + min_match > text.size()) return best;
    std::size_t& newest = newest_[(text[at] * 33 + text[at + 1]) % newest_.size()];
    const std::size_t limit = std::min(max_match, text.size() - at);
    for (std::size_t earlier = newest; earlier != 0; earlier = older_[earlier]) {
      std::size_t length = 0;
      while (length < limit && text[earlier + length] == text[at + length]) ++length;
      if (length >= min_match && length > best.length) best = {length, at - earlier};
    }
    older_[at] = newest;
    newest = at;
    return best;
  }

 private:
  std::array<std::size_t, 128> newest_{};
  std::array<std::size_t, text_size> older_{};
};

[[gnu::noinline]] Bytes pack(const Bytes& text) {
  Model model;
  Writer writer;
  MatchFinder finder;
  for (std::size_t at = 0; at < text.size();) {
    const Match match = finder.longest(text, at);
    if (model.length.code(writer, match.length) == 0) {
      model.literal.code(writer, text[at++]);
      continue;
    }
    model.distance.code(writer, match.distance);
    for (const std::size_t end = at++ + match.length; at < end; ++at) finder.longest(text, at);
  }
  return writer.finish();
}

[[gnu::noinline]] Bytes unpack(const Bytes& packed) {
  Model model;
  Reader reader(packed);
  Bytes text;
  while (text.size() < text_size) {
    std::size_t length = model.length.code(reader);
    if (length == 0) {
      text.push_back(static_cast<std::uint8_t>(model.literal.code(reader)));
      continue;
    }
    const std::size_t distance = model.distance.code(reader);
    for (; length > 0; --length) text.push_back(text[text.size() - distance]);
  }
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  std::minstd_rand random;
  for (long rounds = argc > 1 ? std::atol(argv[1]) : 1; rounds > 0; --rounds) {
    const Bytes text = make_text(random);
    const Bytes packed = pack(text);
    if (unpack(packed) != text) return 1;
    std::printf("%zu bytes\n", packed.size());
  }
}
