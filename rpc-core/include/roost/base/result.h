#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>

#include "roost/base/error.h"

namespace roost {

// Thrown where a failure cannot be returned: by a constructor, or on reading a failed Result's value.
class Exception : public std::runtime_error {
 public:
  explicit Exception(Error error) : std::runtime_error(error.to_string()), error_(std::move(error)) {}
  const Error& error() const { return error_; }

 private:
  Error error_;
};

class Attachment;
class Metadata;

namespace detail {

struct Extras;

// Lets the outcome of a call carry what came beside its reply. Any other outcome has none.
class WithExtras {
 public:
  const Metadata& metadata() const;
  const Attachment& attachment() const;
  // Whether its message came compressed.
  bool gzipped() const;

  friend void set_extras(WithExtras& holder, Rare<Extras> extras) { holder.extras_ = std::move(extras); }

 private:
  Rare<Extras> extras_;
};

}  // namespace detail

// A value, or the Error that prevented it. Reading the side that is absent throws.
// As with std::optional, name a Result before looping over part of its value: a temporary one would be gone.
template <class T>
class [[nodiscard]] Result : public detail::WithExtras {
 public:
  // Implicit, so that a function can return either side.
  Result(const T& value) : state_(std::in_place_index<0>, value) {}
  Result(T&& value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}
  // So that `return {};` gives an empty value, as it gives a Status success.
  Result() : state_(std::in_place_index<0>) {}

  bool ok() const { return state_.index() == 0; }
  explicit operator bool() const { return ok(); }
  const Error& error() const { return std::get<1>(state_); }

  T& operator*() & { return value_of(*this); }
  const T& operator*() const& { return value_of(*this); }
  T operator*() && { return std::move(value_of(*this)); }
  T* operator->() { return &value_of(*this); }
  const T* operator->() const { return &value_of(*this); }

 private:
  template <class Self>
  static auto& value_of(Self& self) {
    if (!self.ok()) throw Exception(self.error());
    return std::get<0>(self.state_);
  }

  std::variant<T, Error> state_;
};

// Success, or an Error.
class [[nodiscard]] Status : public detail::WithExtras {
 public:
  Status() noexcept : error_(std::nullopt) {}
  Status(Error error) : error_(std::move(error)) {}
  Status(const Status&) = default;
  Status& operator=(const Status&) = default;
  // Moving copies, so that a failure never turns into a success.
  Status(Status&& other) noexcept : Status() { *this = other; }
  Status& operator=(Status&& other) noexcept { return *this = other; }
  ~Status() = default;

  bool ok() const { return !error_.facts_; }
  explicit operator bool() const { return ok(); }
  const Error& error() const {
    if (ok()) throw std::logic_error("a success has no error");
    return error_;
  }

 private:
  Error error_;
};

}  // namespace roost
