#include "directory/snapshot_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "base/hash.h"
#include "directory/records.h"

namespace roost {
namespace {

constexpr std::uintmax_t kLargestSnapshot = std::uintmax_t{256} << 20;
constexpr std::size_t kLongestName = 200;

// The same however the ensemble's servers are ordered.
std::string folder_name(const zk::Location& location) {
  std::set<std::string> servers;
  for (const Endpoint& server : location.servers) servers.insert(server.to_string());
  return fmt::format("zk-{:016x}",
                     stable_hash(fmt::format("{}{}", fmt::join(servers, ","), location.chroot)));
}

// A reader sees the old contents or the new, even after a crash.
std::error_code replace_file(const std::filesystem::path& path, std::string_view contents) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) return error;
  std::string draft = path.string() + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return {errno, std::system_category()};
  errno = ENOSPC;  // A short write sets none.
  if (write(file, contents.data(), contents.size()) != std::ssize(contents) || fsync(file) != 0 ||
      rename(draft.c_str(), path.c_str()) != 0) {
    error = {errno, std::system_category()};
    unlink(draft.c_str());
  }
  close(file);
  return error;
}

}  // namespace

SnapshotStore::SnapshotStore(const std::string& state_directory, const zk::Location& location, Log log)
    : folder_(std::filesystem::absolute(state_directory) / folder_name(location)), log_(std::move(log)) {}

std::filesystem::path SnapshotStore::file_of(const std::string& directory) const {
  std::string name = directory.substr(1);
  std::replace(name.begin(), name.end(), '/', '-');
  if (name.size() > kLongestName) {
    name = fmt::format("{}-{:016x}", name.substr(0, kLongestName), stable_hash(name));
  }
  return folder_ / (name + ".json");
}

std::optional<v1::DirectorySnapshot> SnapshotStore::load(const std::string& directory) const {
  const std::filesystem::path path = file_of(directory);
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::no_such_file_or_directory) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  Result<v1::DirectorySnapshot> snapshot =
      data_loss(error ? error.message() : "it cannot be opened, or is far too large");
  if (!error && file && size <= kLargestSnapshot) {
    snapshot = read_snapshot(std::string(std::istreambuf_iterator<char>(file), {}));
  }
  if (snapshot && snapshot->directory() == directory) return std::move(*snapshot);
  log_.warn("ignoring the snapshot {}: {}", path.string(),
            snapshot ? "it is not of " + directory : snapshot.error().message());
  return std::nullopt;
}

std::vector<std::string> SnapshotStore::children_of(const std::string& parent) const {
  const std::string prefix = file_of(parent + '/').stem();
  std::vector<std::string> names;
  std::error_code none;
  for (const auto& file : std::filesystem::directory_iterator(folder_, none)) {
    const std::string stem = file.path().stem();
    if (file.path().extension() == ".json" && stem.starts_with(prefix) && stem.size() <= kLongestName) {
      names.push_back(stem.substr(prefix.size()));
    }
  }
  return names;
}

void SnapshotStore::save(const std::string& directory, Maker make) {
  const std::scoped_lock lock(mutex_);
  if (pending_.insert_or_assign(directory, std::move(make)).second) {
    writer_.submit([this, directory] { write_pending(directory); });
  }
}

void SnapshotStore::write_pending(const std::string& directory) {
  std::unique_lock lock(mutex_);
  auto entry = pending_.extract(directory);
  lock.unlock();
  v1::DirectorySnapshot snapshot = entry.mapped()();
  snapshot.set_directory(directory);
  *snapshot.mutable_saved_at() = to_wall_time(Clock::now());
  const std::error_code error = replace_file(file_of(directory), write_snapshot(std::move(snapshot)));
  if (!std::exchange(failing_, static_cast<bool>(error)) && error) {
    log_.error("cannot write the snapshot {}: {}", file_of(directory).string(), error.message());
  }
}

}  // namespace roost
