#include "tls/stream.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <boost/asio/post.hpp>

#include "base/bytes.h"

namespace roost::tls {
namespace {

// Lets a reader wait for room to send its part of the handshake.
class ReadWhenWritable final : public ByteStream::Waiter {
 public:
  explicit ReadWhenWritable(std::shared_ptr<Waiter> reader) : reader_(std::move(reader)) {}
  void on_readable() override { reader_->on_readable(); }
  void on_writable() override { reader_->on_readable(); }

 private:
  std::shared_ptr<Waiter> reader_;
};

std::string text_of(const ASN1_STRING* text) {
  unsigned char* utf8 = nullptr;
  const int size = ASN1_STRING_to_UTF8(&utf8, text);
  std::string copy(as_text(utf8, static_cast<std::size_t>(std::max(size, 0))));
  CRYPTO_free(utf8, nullptr, 0);
  return copy;
}

}  // namespace

const BIO_METHOD* Stream::bio_method() {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "roost");
    BIO_meth_set_read_ex(method, [](BIO* bio, char* into, std::size_t size, std::size_t* count) {
      *count = static_cast<Stream*>(BIO_get_data(bio))->read_ciphertext({into, size});
      *count == 0 ? BIO_set_retry_read(bio) : BIO_clear_retry_flags(bio);
      return *count == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(method, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
      static_cast<Stream*>(BIO_get_data(bio))->ciphertext_.append({bytes, size});
      *count = size;
      return 1;
    });
    BIO_meth_set_ctrl(method, [](BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
      return command == BIO_CTRL_FLUSH ? 1L : 0L;
    });
    return method;
  }();
  return kMethod;
}

Stream::Stream(EventLoop& loop, std::unique_ptr<ByteStream> plain, Session session, std::string first_bytes)
    : loop_(loop),
      plain_(std::move(plain)),
      session_(std::move(session)),
      first_bytes_(std::move(first_bytes)) {
  BIO* bio = BIO_new(bio_method());
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(session_.get(), bio, bio);
}

std::size_t Stream::read_ciphertext(std::span<char> room) {
  std::size_t count = first_bytes_.copy(room.data(), room.size());
  first_bytes_.erase(0, count);
  if (count == 0) {
    Transfer input = plain_->read_some(room);
    count = input.bytes;
    if (input.over()) ending_ = std::move(input);
  }
  if (count != 0 && !peer_is_plain_) {
    peer_is_plain_ = room.front() != SSL3_RT_HANDSHAKE && room.front() != SSL3_RT_ALERT;
  }
  return count;
}

ByteStream::Transfer Stream::shake_hands() {
  ERR_clear_error();
  if (const int result = SSL_do_handshake(session_.get()); result != 1) note_failure(result);
  starved_ = !established();
  flush();
  return ending_;
}

ByteStream::Transfer Stream::read_some(std::span<char> room) {
  std::size_t filled = 0;
  starved_ = false;
  ERR_clear_error();
  while (!ending_.over() && !starved_ && filled < room.size()) {
    std::size_t count = 0;
    const int result = SSL_read_ex(session_.get(), &room[filled], room.size() - filled, &count);
    filled += count;
    if (result != 1) note_failure(result);
    starved_ = result != 1 || SSL_has_pending(session_.get()) == 0;
  }
  if (unsent_.empty()) flush();  // The handshake's, or an alert.
  return filled != 0 ? Transfer{filled} : ending_;
}

void Stream::note_failure(int result) {
  const int kind = SSL_get_error(session_.get(), result);
  if (kind == SSL_ERROR_ZERO_RETURN) {
    ending_.end = true;
  } else if (kind != SSL_ERROR_WANT_READ) {
    ending_.error = describe_failure();
  }
}

std::string Stream::describe_failure() const {
  const std::string reason = take_openssl_error();
  if (peer_is_plain()) return "it does not speak TLS";
  const long verdict = SSL_get_verify_result(session_.get());
  if (verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return "its TLS certificate is not for the IP address that tls-server-name gives";
  }
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH) {
    const char* wanted = SSL_get_servername(session_.get(), TLSEXT_NAMETYPE_host_name);
    return fmt::format(
        "its TLS certificate is not for the DNS name {}; tls-server-name sets which is expected",
        wanted != nullptr ? wanted : "");
  }
  if (verdict != X509_V_OK) {
    return fmt::format("its TLS certificate is refused: {}", X509_verify_cert_error_string(verdict));
  }
  return (reason.find(" alert ") != std::string::npos ? "it broke off TLS: " : "TLS failed: ") + reason;
}

ByteStream::Transfer Stream::write_some(std::span<const std::string_view> parts) {
  if (unsent_.empty()) {
    ERR_clear_error();
    for (std::string_view part : parts) {
      for (std::size_t count = 0; !part.empty() && unsent_.size() < kRecordsPerWrite;
           part.remove_prefix(count)) {
        if (SSL_write_ex(session_.get(), part.data(), std::min(part.size(), kRecordSize), &count) != 1) {
          return {0, describe_failure()};
        }
        unsent_.push_back({ciphertext_.queued(), count});
      }
    }
  }
  Transfer written{0, flush()};
  for (; !unsent_.empty() && unsent_.front().end_offset <= ciphertext_.consumed();
       unsent_.erase(unsent_.begin())) {
    written.bytes += unsent_.front().plain_size;
  }
  return written;
}

ByteStream::Transfer Stream::write_file(const Attachment::Part& region) {
  if (!unsent_.empty()) return write_some({});
  const std::size_t size = std::min(region.size, kRecordsPerWrite * kRecordSize);
  Buffer bytes(size);
  const ssize_t count =
      pread(region.file, bytes.spare().data(), size, static_cast<off_t>(region.file_offset));
  if (count < 0) return {0, std::system_category().message(errno)};
  if (count == 0) return {0, {}, true};
  bytes.commit(static_cast<std::size_t>(count));
  return write_some(std::array{bytes.view()});
}

// Gives the error, if there is one.
std::string Stream::flush() {
  while (!ciphertext_.empty()) {
    std::array<std::string_view, kMostParts> parts;
    Transfer written = plain_->write_some(ciphertext_.peek(parts));
    ciphertext_.consume(written.bytes);
    if (written.bytes == 0) return std::move(written.error);
  }
  return {};
}

void Stream::wait_readable(std::shared_ptr<Waiter> waiter) {
  if (!starved_ || ending_.over() || !first_bytes_.empty()) {
    return asio::post(loop_.context(), [waiter = std::move(waiter)] { waiter->on_readable(); });
  }
  if (ciphertext_.empty() || !unsent_.empty()) return plain_->wait_readable(std::move(waiter));
  plain_->wait_writable(std::make_shared<ReadWhenWritable>(std::move(waiter)));
}

// It never waits for the peer's answer, and never completes a record that was reported as not written.
void Stream::say_goodbye() {
  if (!established() || !ciphertext_.empty() || !ending_.error.empty()) return;
  if ((SSL_get_shutdown(session_.get()) & SSL_SENT_SHUTDOWN) == 0) SSL_shutdown(session_.get());
  ERR_clear_error();
  flush();
  ciphertext_ = WriteQueue();
}

void Stream::finish_writing() {
  say_goodbye();
  plain_->finish_writing();
}

void Stream::close() {
  say_goodbye();
  plain_->close();
}

std::vector<std::string> Stream::identity() const {
  const X509* peer = SSL_get0_peer_certificate(session_.get());
  if (peer == nullptr) return {};
  std::vector<std::string> names;
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> alternatives(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(peer, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int index = 0; index < sk_GENERAL_NAME_num(alternatives.get()); ++index) {
    int type = 0;
    const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(alternatives.get(), index), &type);
    if (type == GEN_URI || type == GEN_DNS || type == GEN_EMAIL) {
      names.push_back(text_of(static_cast<const ASN1_STRING*>(value)));
    }
  }
  const X509_NAME* subject = X509_get_subject_name(peer);
  if (const int common = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
      names.empty() && common >= 0) {
    names.push_back(text_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common))));
  }
  return names;
}

}  // namespace roost::tls
