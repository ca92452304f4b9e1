// The three shapes of stream, served by coroutines and by a plain function, and called both ways.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_future.hpp>
#include <iostream>

#include "numbers.roost.h"
#include "roost/roost.h"

using roost::asio::awaitable;

maths::Number number(std::int64_t value) {
  maths::Number made;
  made.set_value(value);
  return made;
}

class Calculator final : public maths::NumbersService {
  awaitable<roost::Status> CountTo(roost::Context& /*context*/, const maths::Number& last,
                                   roost::Writer<maths::Number> replies) override {
    for (std::int64_t value = 1; value <= last.value(); ++value) {
      roost::Status sent = co_await replies.write(number(value));
      if (!sent) co_return sent;
    }
    co_return roost::Status();
  }

  roost::Reply<maths::Number> Sum(roost::Context& /*context*/,
                                  roost::Reader<maths::Number> requests) override {
    std::int64_t total = 0;
    while (auto next = co_await requests.read()) total += next->value();
    co_return number(total);
  }

  roost::Status Square(roost::WorkerContext& /*context*/, roost::BlockingReader<maths::Number> requests,
                       roost::BlockingWriter<maths::Number> replies) override {
    while (auto next = requests.read()) {
      if (roost::Status sent = replies.write(number(next->value() * next->value())); !sent) return sent;
    }
    return {};
  }
};

awaitable<void> count(maths::NumbersClient numbers) {
  auto counted = numbers.CountTo(number(3));
  while (auto next = co_await counted.read()) std::cout << next->value() << ' ';
  const roost::Status outcome = co_await counted.finish();
  std::cout << (outcome ? "done" : outcome.error().to_string()) << '\n';
}

int main() {
  roost::Runtime runtime;
  Calculator calculator;
  roost::Server server(runtime);
  server.add(calculator);
  if (!server.start()) return 1;
  const auto numbers = runtime.client<maths::NumbersClient>();
  roost::asio::co_spawn(runtime.executor(), count(numbers), roost::asio::use_future).get();

  auto sum = numbers.blocking().Sum();
  for (std::int64_t value = 1; value <= 100 && sum.write(number(value));) ++value;
  std::cout << "sum " << sum.finish()->value() << '\n';

  auto squares = numbers.blocking().Square();
  if (squares.write(number(12))) std::cout << "square " << squares.read().value_or(number(0)).value() << '\n';
  return squares.finish() ? 0 : 1;
}
