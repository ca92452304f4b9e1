#include "support/fake_dns.h"

#include <dlfcn.h>
#include <netdb.h>

#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

namespace roost::test {
namespace {

std::mutex hosts_mutex;
std::map<std::string, std::vector<std::string>, std::less<>> hosts;
std::set<std::string> stalled_hosts;
std::condition_variable stall_ended;

int system_lookup(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  decltype(&getaddrinfo) next = nullptr;
  void* const symbol = dlsym(RTLD_NEXT, "getaddrinfo");
  std::memcpy(&next, &symbol, sizeof next);
  return next(name, service, hints, found);
}

// The C library frees a list node by node, so lists can be joined.
int fake_lookup(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  std::unique_lock lock(hosts_mutex);
  stall_ended.wait(lock, [name] { return !stalled_hosts.contains(name); });
  *found = nullptr;
  addrinfo** tail = found;
  for (const std::string& address : hosts[name]) {
    if (system_lookup(address.c_str(), service, hints, tail) != 0) break;
    while (*tail != nullptr) tail = &(*tail)->ai_next;
  }
  return *found != nullptr ? 0 : EAI_NONAME;
}

}  // namespace

void stall_host(const std::string& name, bool stalled) {
  const std::scoped_lock lock(hosts_mutex);
  stalled_hosts.erase(name);
  if (stalled) stalled_hosts.insert(name);
  stall_ended.notify_all();
}

void set_host(const std::string& name, std::vector<std::string> addresses) {
  const std::scoped_lock lock(hosts_mutex);
  hosts[name] = std::move(addresses);
}

}  // namespace roost::test

// Takes the place of the C library's.
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* req, addrinfo** pai) {
  const bool fake = name != nullptr && std::string_view(name).ends_with(".test");
  return (fake ? roost::test::fake_lookup : roost::test::system_lookup)(name, service, req, pai);
}
