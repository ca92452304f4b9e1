#pragma once

#include <cstdint>
#include <string_view>

namespace roost {

// Names a method on the wire. Generated code makes one for each method; the text must outlive its calls.
class Method {
 public:
  static constexpr std::size_t kLongestPath = 1024;

  // `path` is "<interface>/<method>", as in "demo.Greeter/Hello".
  constexpr explicit Method(std::string_view path, bool idempotent = false)
      : path_(path), idempotent_(idempotent) {}

  // Its .proto file says that running it twice does no harm. Only a generated client knows that.
  constexpr bool idempotent() const { return idempotent_; }

  constexpr std::string_view path() const { return path_; }
  constexpr std::string_view interface() const { return path_.substr(0, path_.find('/')); }
  constexpr std::string_view name() const { return path_.substr(path_.find('/') + 1); }

 private:
  std::string_view path_;
  bool idempotent_;
};

namespace detail {

// How a call is made. Any unary method can be called oneway.
enum class Shape : std::uint8_t { unary, oneway, reply_stream, request_stream, duplex };

constexpr bool is_stream(Shape shape) { return shape >= Shape::reply_stream; }

}  // namespace detail
}  // namespace roost
