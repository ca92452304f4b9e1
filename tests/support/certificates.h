#pragma once

#include <chrono>
#include <memory>

#include "roost/tls/tls_settings.h"
#include "support/scratch.h"

namespace roost::test {

// A certificate authority of the test's own.
class Authority {
 public:
  struct Pair {
    std::string certificate;  // With the intermediates above it.
    std::string key;
  };

  // A root, or an intermediate of `parent`'s.
  explicit Authority(const std::string& name = "root", const Authority* parent = nullptr);

  const std::string& pem() const;
  // `names` are as in "DNS:lab.Lab,URI:spiffe://lab/a", and may be empty.
  Pair issue(const std::string& names, std::chrono::hours valid_for = std::chrono::hours(24)) const;
  // Trusts this authority, and shows a new pair of its. Each call has files of its own.
  TlsSettings settings(const std::string& names = "DNS:lab.Lab") const { return settings(issue(names)); }
  TlsSettings settings(const Pair& pair) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Mutual TLS under one name for all, with which any two of a test's runtimes can talk.
const TlsSettings& shared_tls();

// Replaces a file in one step.
void replace_file(const std::string& path, const std::string& contents);

}  // namespace roost::test
