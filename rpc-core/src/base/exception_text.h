#pragma once

#include <exception>
#include <string>

namespace roost {

// What `exception` says of itself. It must not be null.
inline std::string exception_text(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

}  // namespace roost
