#include "support/process.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/eventually.h"

namespace roost::test {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

Process::Process(std::vector<std::string> command, std::vector<std::string> environment)
    : name_(command.front()) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("ROOST_")) environment.emplace_back(*entry);
  }
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  const int output = open(files_.path("output").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  id_ = fork();
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execvpe(arguments.front(), arguments.data(), variables.data());
    _exit(127);
  }
  close(output);
  if (id_ < 0) throw std::runtime_error("cannot start " + name_);
}

Process::~Process() {
  if (running()) {
    signal(SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  EXPECT_EQ(count("Sanitizer"), 0U) << name_;
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    std::cout << "--- " << name_ << '\n' << output();
  }
}

void Process::signal(int number) const {
  if (!exit_code_) kill(id_, number);
}

bool Process::running() {
  int status = 0;
  if (!exit_code_ && waitpid(id_, &status, WNOHANG) == id_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_code_;
}

int Process::wait() {
  if (!eventually([this] { return !running(); })) throw std::runtime_error(name_ + " did not exit");
  return *exit_code_;
}

std::size_t Process::count(std::string_view text) const {
  const std::string all = output();
  std::size_t found = 0;
  for (std::size_t at = all.find(text); at != std::string::npos; at = all.find(text, at + 1)) ++found;
  return found;
}

std::string Process::await(std::string_view text, std::size_t times) const {
  if (!eventually([&] { return count(text) >= times; })) {
    throw std::runtime_error(name_ + " never said: " + std::string(text));
  }
  const std::string all = output();
  const std::size_t start = all.rfind(text) + text.size();
  return all.substr(start, all.find_first_of(" \n", start) - start);
}

std::string program(const std::string& name) {
  return std::filesystem::canonical("/proc/self/exe").parent_path() / name;
}

}  // namespace roost::test
