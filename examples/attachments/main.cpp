// Metadata and attachments, in both directions.
#include <iostream>

#include "greeter.roost.h"
#include "roost/roost.h"

class Greeter final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& context,
                                       const demo::HelloRequest& /*request*/) override {
    context.reply_metadata().add("language", std::string(context.metadata().get("language").value_or("en")));
    context.reply_attachment() = context.attachment().slice(0, 8);  // No bytes are copied.
    co_return demo::HelloReply();
  }
};

int main() {
  roost::Settings settings;
  settings.connection.gzip = true;
  roost::Runtime runtime(settings);
  Greeter service;
  roost::Server server(runtime);
  server.add(service);
  if (!server.start()) return 1;
  const auto greeter = runtime.client<demo::GreeterClient>();

  roost::Attachment bytes("head ");
  bytes.append(*roost::Attachment::from_file("/proc/self/exe", 1, 1000));
  const auto options = roost::CallOptions().metadata("language", "fr").attachment(bytes);
  const auto reply = greeter.blocking().Hello(options, {});
  if (!reply) return 1;
  std::cout << *reply.metadata().get("language") << ": " << *reply.attachment().to_string() << "\n";
}
