#include "core/names.h"

#include <doctest/doctest.h>

#include "stages/function_name.h"

namespace tracedec {
namespace {

TEST_CASE("shortening drops template arguments and nothing else") {
  CHECK(shortened("main") == "main");
  CHECK(shortened("std::vector<std::pair<int, int>>::push_back(std::pair<int, int> const&)") ==
        "std::vector<...>::push_back(std::pair<...> const&)");
  CHECK(shortened("bool operator<<int>(a<int>, a<int>)") == "bool operator<<...>(a<...>, a<...>)");
  CHECK(shortened("a<b>::operator<<(int)") == "a<...>::operator<<(int)");
  CHECK(shortened("a<b>::operator->() const") == "a<...>::operator->() const");
  CHECK(shortened("<alloc::vec::Vec<T> as core::ops::Drop>::drop") ==
        "<alloc::vec::Vec<...> as core::ops::Drop>::drop");
  CHECK(shortened("f<(1 < 2)>()") == "f<(1 < 2)>()");
}

TEST_CASE("a function is found by its whole name or a natural part of it") {
  constexpr std::string_view name =
      "long demo::top[abi:cxx11]<std::map<int, int>>(std::map<int, int> const&) const";
  for (const std::string_view wanted : {name, std::string_view("demo::top"), std::string_view("top")})
    CHECK(is_name_of(wanted, name));
  CHECK(is_name_of(shortened(name), name));
  for (const char* wanted : {"op", "demo", "map", "const"}) CHECK_FALSE(is_name_of(wanted, name));
  CHECK(is_name_of("f", "(anonymous namespace)::f(int)"));
  CHECK(is_name_of("operator()", "operator()"));
  CHECK(is_name_of("Less::operator()", "Less::operator()(int, int) const"));
  CHECK_FALSE(is_name_of("f", "f(int)::'lambda'()::operator()() const"));
}

}  // namespace
}  // namespace tracedec
