#pragma once

#include "call/protocol.h"
#include "native/link.h"

namespace roost::native {

// What a frame carries besides its fixed fields.
struct Contents {
  std::string_view flat;
  Attachment chain;  // Holds the message instead, if it came in chunks or compressed.
  detail::Rare<detail::Extras> extras;

  detail::Encoded message() const { return {flat, chain.empty() ? nullptr : &chain}; }
};

// Puts messages into frames and takes them out again, for both halves of a connection.
class Courier final : public detail::StreamOutlet {
 public:
  explicit Courier(Link& link) : link_(link) {}

  // Compresses the message if that is wanted. Returns as Link::send does.
  std::uint64_t send(const wire::Parcel& parcel) {
    return send(parcel, parcel.extras != nullptr ? parcel.extras->gzip : std::nullopt);
  }

  // `rest` is the body after its fixed fields, and `own` is as in "the server's". A failure ends only the
  // frame's call, unless the frame is malformed: then the link has been closed.
  Status open(const wire::Frame& frame, std::string_view rest, std::string_view own, Contents& contents);
  // Gives a MESSAGE or a CREDIT to its stream.
  void deliver(const wire::Frame& frame, detail::StreamCore* stream);

  void send_message(std::uint64_t id, const Buffer& message, std::optional<bool> gzip) override;
  void send_end(std::uint64_t id) override;
  void send_credit(std::uint64_t id, std::uint32_t bytes) override;
  std::size_t peer_message_limit() const override { return link_.peer_message_limit(); }

 private:
  std::uint64_t send(const wire::Parcel& parcel, std::optional<bool> gzip);
  Status unwrap(const wire::Frame& frame, std::string_view rest, Contents& contents);

  Link& link_;
};

}  // namespace roost::native
