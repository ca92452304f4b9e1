// For libFuzzer. FUZZ_TARGET names the target, whose seeds are written to the directory in FUZZ_CORPUS.
// Without a target it lists them.
#include <fmt/format.h>
#include <google/protobuf/stubs/logging.h>

#include <fstream>

#include "base/bytes.h"
#include "fuzz/fuzz.h"

namespace {

void (*chosen)(std::string_view) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  static const google::protobuf::LogSilencer kSilence;
  const char* name = std::getenv("FUZZ_TARGET");
  const char* corpus = std::getenv("FUZZ_CORPUS");
  for (const auto& group : {roost::fuzz::parser_targets(), roost::fuzz::connection_targets()}) {
    for (const roost::fuzz::Target& target : group) {
      if (name == nullptr) fmt::print("{}\n", target.name);
      if (name == nullptr || target.name != name) continue;
      chosen = target.run;
      for (std::size_t index = 0; corpus != nullptr && index < target.seeds.size(); ++index) {
        std::ofstream(fmt::format("{}/seed-{}", corpus, index), std::ios::binary) << target.seeds[index];
      }
    }
  }
  if (chosen == nullptr) std::exit(name == nullptr ? 0 : 2);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen(roost::as_text(bytes, size));
  return 0;
}
