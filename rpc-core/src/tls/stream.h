#pragma once

#include <boost/container/static_vector.hpp>

#include "base/write_queue.h"
#include "io/byte_stream.h"
#include "io/event_loop.h"
#include "tls/context.h"

namespace roost::tls {

using Session = std::unique_ptr<SSL, decltype(&SSL_free)>;

// TLS over another stream. Reading drives the handshake, and nothing may be written before that is done.
//
// Bytes count as written only once their whole record has left, which is just when the peer can have them.
// So after a write that took less than all, the next must begin with the rest.
class Stream final : public ByteStream {
 public:
  Stream(EventLoop& loop, std::unique_ptr<ByteStream> plain, Session session, std::string first_bytes);

  // For a client, which speaks first. It gives no bytes.
  Transfer shake_hands();
  bool established() const { return SSL_is_init_finished(session_.get()) == 1; }
  // True if the peer's first byte was not that of a TLS record.
  bool peer_is_plain() const { return peer_is_plain_.value_or(false); }

  Transfer read_some(std::span<char> room) override;
  Transfer write_some(std::span<const std::string_view> parts) override;
  Transfer write_file(const Attachment::Part& region) override;
  void wait_readable(std::shared_ptr<Waiter> waiter) override;
  void wait_writable(std::shared_ptr<Waiter> waiter) override { plain_->wait_writable(std::move(waiter)); }
  void finish_writing() override;
  void close() override;
  Duration input_age() override { return plain_->input_age(); }
  void watch_for_death(Duration after, Duration timeout) override { plain_->watch_for_death(after, timeout); }
  const Endpoint& remote() const override { return plain_->remote(); }
  bool encrypted() const override { return true; }
  std::vector<std::string> identity() const override;

 private:
  static constexpr std::size_t kRecordSize = SSL3_RT_MAX_PLAIN_LENGTH;
  static constexpr std::size_t kRecordsPerWrite = 7;

  struct Record {
    std::uint64_t end_offset;  // In the ciphertext.
    std::size_t plain_size;
  };

  static const BIO_METHOD* bio_method();
  std::size_t read_ciphertext(std::span<char> room);
  void note_failure(int result);
  std::string describe_failure() const;
  std::string flush();
  void say_goodbye();

  EventLoop& loop_;
  std::unique_ptr<ByteStream> plain_;
  Session session_;
  std::string first_bytes_;
  std::optional<bool> peer_is_plain_;
  Transfer ending_;      // How input ended, once it has.
  bool starved_ = true;  // OpenSSL can give nothing until more arrives.
  WriteQueue ciphertext_;
  boost::container::static_vector<Record, kRecordsPerWrite> unsent_;
};

}  // namespace roost::tls
