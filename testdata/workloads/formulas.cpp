// Makes up formulas, then parses, evaluates and tallies them. It has the flow of ordinary C++: inlining,
// virtual and library calls, deep recursion, exceptions and longjmp. Usage: formulas [ROUNDS]

#include <algorithm>
#include <array>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Variables = std::map<std::string, double>;

struct Node {
  virtual ~Node() = default;
  virtual double evaluate(const Variables& variables) const = 0;
};
using Tree = std::unique_ptr<Node>;

struct Number : Node {
  explicit Number(double number) : value(number) {}
  double evaluate(const Variables&) const override { return value; }
  double value;
};

struct Variable : Node {
  explicit Variable(std::string text) : name(std::move(text)) {}
  double evaluate(const Variables& variables) const override { return variables.at(name); }
  std::string name;
};

struct Root : Node {
  explicit Root(Tree tree) : operand(std::move(tree)) {}
  double evaluate(const Variables& variables) const override {
    const double value = operand->evaluate(variables);
    if (value < -500) throw std::domain_error("root of " + std::to_string(value));
    return std::cbrt(value);
  }
  Tree operand;
};

template <typename Operation>
struct Binary : Node {
  Binary(Tree first, Tree second) : left(std::move(first)), right(std::move(second)) {}
  double evaluate(const Variables& variables) const override {
    return Operation()(left->evaluate(variables), right->evaluate(variables));
  }
  Tree left;
  Tree right;
};

class Parser {
 public:
  explicit Parser(const std::string& text) : next_(text.c_str()) {}

  Tree sum() {
    Tree tree = product();
    while (*next_ == '+' || *next_ == '-') {
      tree = *next_++ == '+' ? join<std::plus<>>(tree, product()) : join<std::minus<>>(tree, product());
    }
    return tree;
  }

 private:
  template <typename Operation>
  static Tree join(Tree& left, Tree right) {
    return std::make_unique<Binary<Operation>>(std::move(left), std::move(right));
  }

  Tree product() {
    Tree tree = atom();
    while (*next_ == '*') {
      ++next_;
      tree = join<std::multiplies<>>(tree, atom());
    }
    return tree;
  }

  Tree atom() {
    const char first = *next_++;
    if (first == '~') return std::make_unique<Root>(atom());
    if (first >= 'a') return std::make_unique<Variable>(std::string(1, first));
    if (first == '(') {
      Tree tree = sum();
      ++next_;
      return tree;
    }
    char* end = nullptr;
    const double value = std::strtod(next_ - 1, &end);
    next_ = end;
    return std::make_unique<Number>(value);
  }

  const char* next_;
};

std::string make_formula(std::minstd_rand& random, int depth) {
  switch (random() % (depth == 0 ? 2 : 10)) {
    case 0: return std::to_string(random() % 100);
    case 1: return {static_cast<char>('a' + random() % 6)};
    case 2: return '~' + make_formula(random, depth - 1);
    default: {
      std::string text = '(' + make_formula(random, depth - 1);
      text += "+-*"[random() % 3];
      return text + make_formula(random, depth - 1) + ')';
    }
  }
}

std::jmp_buf found;

/// Leaves by longjmp, from some depth, if some of the weights add up to `rest`.
[[gnu::noinline]] void search_subsets(const std::array<long, 8>& weights, std::size_t next, long rest) {
  if (rest == 0) std::longjmp(found, 1);
  for (; next < weights.size(); ++next) {
    if (weights[next] <= rest) search_subsets(weights, next + 1, rest - weights[next]);
  }
}

[[gnu::noinline]] bool has_subset(std::minstd_rand& random) {
  std::array<long, 8> weights{};
  std::ranges::generate(weights, [&] { return static_cast<long>(1 + random() % 60); });
  if (setjmp(found) != 0) return true;
  search_subsets(weights, 0, 100);
  return false;
}

void run_round(std::minstd_rand& random, std::map<std::string, int>& tally) {
  Variables variables;
  std::vector<double> results;
  for (int i = 0; i < 6; ++i) {
    // The first formula recurses deeper than the hardware's return stack.
    const std::string prefix(i == 0 ? 70 + random() % 30 : 0, '~');
    const Tree tree = Parser(prefix + make_formula(random, 4)).sum();
    try {
      for (int trial = 0; trial < 8; ++trial) {
        for (const char* name : {"a", "b", "c", "d", "e"})
          variables[name] = static_cast<double>(random() % 50);
        if (random() % 16 != 0) variables["f"] = trial;
        results.push_back(tree->evaluate(variables));
      }
    } catch (const std::logic_error& error) {
      ++tally[std::string(error.what()).substr(0, 10)];
    }
    variables.erase("f");
  }
  std::ranges::sort(results);
  ++tally[has_subset(random) ? "subset" : "no subset"];
  if (!results.empty()) std::printf("%g to %.3f\n", results.front(), results.back());
}

}  // namespace

int main(int argc, char** argv) {
  std::minstd_rand random;
  std::map<std::string, int> tally;
  for (long rounds = argc > 1 ? std::atol(argv[1]) : 1; rounds > 0; --rounds) run_round(random, tally);
  for (const auto& [outcome, count] : tally) std::printf("%6d %s\n", count, outcome.c_str());
}
