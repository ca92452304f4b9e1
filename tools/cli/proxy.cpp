#include <boost/asio/experimental/awaitable_operators.hpp>

#include "catalogue.h"
#include "output.h"
#include "target.h"

namespace roost::cli {
namespace {

using Upstream = DuplexStream<std::string, std::string>;

CallOptions options_from(const Context& context) {
  CallOptions options(context);
  if (!context.metadata().empty()) options = options.metadata(context.metadata());
  return context.attachment().empty() ? options : options.attachment(context.attachment());
}

void pass_back(const auto& outcome, Context& context) {
  if (!outcome.metadata().empty()) context.reply_metadata() = outcome.metadata();
  if (!outcome.attachment().empty()) context.reply_attachment() = outcome.attachment();
}

// It ends only by being cancelled, when the replies have.
asio::awaitable<void> pass_requests(Reader<std::string> requests, Upstream upstream) {
  try {
    while (const std::optional<std::string> request = co_await requests.read()) {
      const Status sent = co_await upstream.write(*request);
      if (!sent) break;
    }
    upstream.close_writing();
  } catch (const Exception&) {
    upstream.cancel();
  }
  co_await sleep_for(kLongestWait);
}

asio::awaitable<Status> pass_replies(Upstream upstream, Writer<std::string> replies) {
  while (const std::optional<std::string> reply = co_await upstream.read()) {
    Status sent = co_await replies.write(*reply);
    if (!sent) co_return sent;
  }
  co_return co_await upstream.finish();
}

class Forwarder final : public Gateway {
 public:
  Forwarder(Catalogue& catalogue, bool for_browsers) : catalogue_(catalogue), for_browsers_(for_browsers) {}

 private:
  // Any web page could otherwise reach a proxy on its reader's loopback, by pointing its own name there.
  Result<UntypedMethod> method_for(const Context& context) {
    if (for_browsers_ || !context.metadata().get("origin")) return catalogue_.method(context.method());
    return permission_denied("this proxy takes no calls from web pages unless it has --browsers");
  }
  std::shared_ptr<const Interfaces> interfaces() const override { return catalogue_.interfaces(); }

  Reply<std::string> on_call(Context& context, const std::string& request) override {
    const Result<UntypedMethod> method = method_for(context);
    if (!method) co_return method.error();
    Result<std::string> reply = co_await method->call(options_from(context), request);
    pass_back(reply, context);
    co_return reply;
  }

  asio::awaitable<Status> on_stream(Context& context, Reader<std::string> requests,
                                    Writer<std::string> replies) override {
    using asio::experimental::awaitable_operators::operator||;
    const Result<UntypedMethod> method = method_for(context);
    if (!method) co_return method.error();
    const Upstream upstream = method->stream(options_from(context));
    auto both = pass_replies(upstream, replies) || pass_requests(requests, upstream);
    const Status outcome = std::get<Status>(co_await std::move(both));
    pass_back(outcome, context);
    co_return outcome;
  }

  Catalogue& catalogue_;
  bool for_browsers_;
};

class ProxyCommand final : public Subcommand {
  Command declare(Settings& defaults) override {
    defaults.server.listen.assign("127.0.0.1:8080");
    defaults.log.level = LogSettings::Level::info;
    defaults.threads = 0;
    return {"proxy",
            "Takes gRPC and HTTP/JSON calls, and makes them by name",
            "  roost proxy --listen 127.0.0.1:8080\n"
            "  curl --json '{\"name\": \"Ada\"}' http://127.0.0.1:8080/demo.Greeter/Hello\n"
            "  roost proxy shop.Orders shop.Stock    # only these\n",
            "[INTERFACE...]",
            {metadata_.option("'key: value' or @FILE, for asking servers for their schemas only"),
             Option::boolean("browsers", for_browsers_, "Take calls that have an Origin header")},
            {"listen", "plain-callers", "drain-timeout"}};
  }

  bool run(Invocation& invocation) override {
    for (const std::string& name : invocation.arguments) {
      if (const Status valid = check_interface_name(name); !valid) throw UsageError(valid.error().message());
    }
    Runtime& runtime = invocation.start();
    Catalogue catalogue(runtime, invocation.arguments, metadata_.call_options());
    Forwarder forwarder(catalogue, for_browsers_);
    Server server(runtime);
    server.add(forwarder);
    require(server.run({[&] {
                          report::Listening listening;
                          listening.set_address(server.address().to_string());
                          if (invocation.json) print_json(listening);
                        },
                        nullptr}));
    return true;
  }

  MetadataFlag metadata_;
  bool for_browsers_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_proxy() { return std::make_unique<ProxyCommand>(); }

}  // namespace roost::cli
