#include "io/task_group.h"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/system/system_error.hpp>

#include "base/exception_text.h"

namespace roost {
namespace {

bool is_cancellation(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const boost::system::system_error& error) {
    return error.code() == asio::error::operation_aborted;
  } catch (...) {
    return false;
  }
}

}  // namespace

TaskGroup::Task& TaskGroup::spawn(asio::awaitable<void> coroutine) {
  const auto task = tasks_.emplace(tasks_.end());
  auto on_end = [this, task](const std::exception_ptr& exception) {
    if (exception && !is_cancellation(exception)) {
      loop_.log().error("a task threw: {}", exception_text(exception));
    }
    // Later, since the signal is still in use here, and `cancel` may be walking the list.
    asio::post(loop_.context(), [this, task] { forget(task); });
  };
  asio::co_spawn(loop_.executor(), std::move(coroutine),
                 asio::bind_cancellation_slot(task->signal_.slot(), std::move(on_end)));
  return *task;
}

void TaskGroup::cancel() {
  for (Task& task : tasks_) task.cancel();
}

void TaskGroup::when_empty(std::function<void()> done) {
  if (tasks_.empty()) return done();
  when_empty_ = std::move(done);
}

void TaskGroup::forget(std::list<Task>::iterator task) {
  tasks_.erase(task);
  if (tasks_.empty() && when_empty_) std::exchange(when_empty_, nullptr)();
}

}  // namespace roost
