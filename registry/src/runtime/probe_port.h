#pragma once

#include "runtime/protocols.h"
#include "runtime/setting_table.h"
#include "server/frontend.h"

namespace roost {

// A server's second port, without TLS, which answers only its probes, and goes on doing so while it drains.
class ProbePort {
 public:
  ProbePort(LoopGroup& loops, const Pages& probes, const ConnectionSettings& connection,
            const Transports& transports)
      : service_(make_probe_service(probes)),
        frontend_(loops, services_, {}, connection,
                  {.serve_http1 = transports.serve_http1, .tls = nullptr, .network = transports.network}),
        loops_(loops.size()) {}

  Status open(std::string_view address) {
    if (!service_) return failed_precondition("probe-listen: this program was built without HTTP");
    services_.add_standard(*service_);
    if (Status opened = services_.open({}, loops_, false); !opened) return opened;
    const auto bound = frontend_.listen(*parse_listen_address(address));
    if (!bound) return bound.error();
    frontend_.serve(*bound, {});
    return {};
  }

 private:
  std::unique_ptr<Service> service_;
  ServiceTable services_;
  Frontend frontend_;
  std::size_t loops_;
};

}  // namespace roost
