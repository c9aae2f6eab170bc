// The grammar is that of "v0 Symbol Format" in the rustc book.

#include "symbolize/rust_name_limit.h"

#include <cstdint>
#include <utility>

namespace tracedec {
namespace {

/// Goes the way that a demangler goes, and pays for each byte that it passes.
class Walker {
 public:
  Walker(std::string_view text, std::size_t budget) : text_(text), budget_(budget) {}

  bool fits() {
    path();
    return !failed_;
  }

 private:
  using Rule = void (Walker::*)();

  void pay(std::uint64_t cost) {
    failed_ = failed_ || cost > budget_;
    if (!failed_) budget_ -= cost;
  }

  char peek() const { return at_ < text_.size() && !failed_ ? text_[at_] : '\0'; }

  char next() {
    const char letter = peek();
    failed_ = letter == '\0';
    pay(1);
    ++at_;
    return letter;
  }

  bool take(char letter) { return peek() == letter && next() == letter; }

  /// In base 62. Too large a number wraps round, and a demangler stops at it.
  std::uint64_t number() {
    constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (take('_')) return 0;
    std::uint64_t value = 0;
    while (!failed_ && !take('_')) value = value * digits.size() + digits.find(next());
    return value + 1;
  }

  std::uint64_t number_after(char letter) { return take(letter) ? number() : 0; }

  void word() {
    take('u');
    std::size_t size = 0;
    if (!take('0')) {
      while (peek() >= '0' && peek() <= '9' && size <= text_.size()) size = size * 10 + (next() - '0');
    }
    take('_');
    pay(size);
    at_ += size;
  }

  void identifier() {
    number_after('s');
    word();
  }

  void follow(Rule rule) {
    constexpr unsigned deepest = 500;  // As in LLVM.
    failed_ = failed_ || depth_ == deepest;
    if (failed_) return;
    ++depth_;
    if (take('B')) {
      const std::size_t target = number();
      const std::size_t back = std::exchange(at_, target);
      follow(rule);
      at_ = back;
    } else {
      (this->*rule)();
    }
    --depth_;
  }

  void list_of(Rule rule) {
    while (!failed_ && !take('E')) (this->*rule)();
  }

  void path() { follow(&Walker::plain_path); }
  void type() { follow(&Walker::plain_type); }
  void constant() { follow(&Walker::plain_constant); }

  void plain_path() {
    switch (const char kind = next()) {
      case 'C': identifier(); break;
      case 'M':
      case 'X':
        number_after('s');
        path();
        type();
        if (kind == 'X') path();
        break;
      case 'Y':
        type();
        path();
        break;
      case 'N':
        next();  // The namespace.
        path();
        identifier();
        break;
      case 'I':
        path();
        list_of(&Walker::argument);
        break;
      default: failed_ = true;
    }
  }

  void argument() {
    if (take('L')) {
      number();
    } else if (take('K')) {
      constant();
    } else {
      type();
    }
  }

  void plain_type() {
    const char kind = next();
    if (kind >= 'a' && kind <= 'z') return;
    switch (kind) {
      case 'A':
        type();
        constant();
        break;
      case 'R':
      case 'Q': number_after('L'); [[fallthrough]];
      case 'S':
      case 'P':
      case 'O': type(); break;
      case 'T': list_of(&Walker::type); break;
      case 'F':
        pay(number_after('G'));  // Lifetimes, each of which is spelt out.
        take('U');
        if (take('K') && !take('C')) word();
        list_of(&Walker::type);
        type();
        break;
      case 'D':
        pay(number_after('G'));
        list_of(&Walker::trait);
        number_after('L');
        break;
      default: --at_; plain_path();
    }
  }

  void trait() {
    for (path(); take('p'); type()) word();
  }

  void plain_constant() {
    if (!take('p')) number();  // Skips the type, the sign and the digits.
  }

  std::string_view text_;
  std::size_t budget_;
  std::size_t at_ = 0;
  unsigned depth_ = 0;
  bool failed_ = false;
};

}  // namespace

bool rust_name_fits(std::string_view name, std::size_t longest) {
  return Walker(name.substr(2), longest).fits();
}

}  // namespace tracedec
