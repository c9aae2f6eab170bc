#include <doctest/doctest.h>

#include "formats/oprofile/number.h"
#include "formats/text/text.h"

namespace tracedec {
namespace {

TEST_CASE("an amount that rounds up to the next unit is shown in that unit") {
  CHECK(text::duration(999'940) == "999.9 us");
  CHECK(text::duration(999'960) == "1.00 ms");
  CHECK(text::byte_size((1 << 20) - 1) == "1.0 MiB");
}

TEST_CASE("a number of OProfile's has one prefix at most") {
  CHECK(oprofile::number_in(" 0x10 ") == 16);
  CHECK_FALSE(oprofile::number_in("0x0x10"));
  CHECK_FALSE(oprofile::number_in("0x 10"));
}

}  // namespace
}  // namespace tracedec
