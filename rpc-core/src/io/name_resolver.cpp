#include "io/name_resolver.h"

#include <netdb.h>

#include <cstring>

#include "io/tcp_stream.h"

namespace roost {

// Not through Asio's resolver, whose io_context would need descriptors, which may have run out.
Result<NameResolver::Addresses> NameResolver::look_up(const std::string& host, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags;
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(host.c_str(), nullptr, &hints, &first); code != 0) {
    return unavailable(fmt::format("cannot resolve its name: {}", gai_strerror(code)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  Addresses addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    Tcp::endpoint endpoint;
    std::memcpy(endpoint.data(), entry->ai_addr, entry->ai_addrlen);
    addresses.push_back(endpoint.address());
  }
  return addresses;
}

void NameResolver::resolve(const std::string& host, Callback done) {
  {
    const std::scoped_lock lock(mutex_);
    auto& callbacks = waiting_[host];
    callbacks.push_back(std::move(done));
    if (callbacks.size() > 1 || threads_.submit([this, host] { finish(host, look_up(host)); })) return;
  }
  finish(host, unavailable("there is no thread to resolve its name"));
}

void NameResolver::finish(const std::string& host, const Result<Addresses>& outcome) {
  std::unique_lock lock(mutex_);
  const auto entry = waiting_.extract(host);
  lock.unlock();
  for (const Callback& done : entry.mapped()) done(outcome);
}

}  // namespace roost
