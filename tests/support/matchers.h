#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "roost/base/result.h"

namespace roost {

template <class T>
void PrintTo(const Result<T>& result, std::ostream* out) {
  *out << (result ? "a value" : result.error().to_string());
}
inline void PrintTo(const Status& status, std::ostream* out) {
  *out << (status ? "OK" : status.error().to_string());
}

namespace test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

MATCHER(Succeeds, "") { return arg.ok(); }

MATCHER_P2(Fails, code, text, "") {
  return !arg.ok() && arg.error().code() == code && arg.error().message().find(text) != std::string::npos;
}

MATCHER_P3(CallFails, code, execution, text, "") {
  return ::testing::Value(arg, Fails(code, text)) && arg.error().execution() == execution;
}

}  // namespace test
}  // namespace roost
