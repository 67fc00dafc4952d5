// The disk cache gives back what was stored, or nothing, whatever has happened to its folder.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include <tilegemm/jit/disk_cache.hpp>

#include "scratch_folder.hpp"

namespace {

namespace fs = std::filesystem;
using tilegemm::detail::Binary;
using tilegemm::detail::CacheEntry;

const Binary binary{std::string("image\n\0 12\n", 11) + std::string(1000, 'x'), "", {"first", "second"}};

struct Cache : ScratchFolder {
  fs::path cache = folder / "below" / "kernels";

  void store(const std::string& key, std::uintmax_t limit = 1 << 20) const {
    CacheEntry(cache, key).write(binary, limit);
  }

  // An entry that is there must be whole.
  bool has(const std::string& key) const {
    const std::optional<Binary> found = CacheEntry(cache, key).read();
    if (found) REQUIRE((found->image == binary.image && found->warnings.empty() && found->symbols == binary.symbols));
    return found.has_value();
  }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> all;
    for (const fs::path& file : fs::directory_iterator(cache))
      if (file.extension() == ".tilegemm") all.push_back(file);
    return all;
  }
};

// Starts a process that exits with work()'s result.
template <class Work>
pid_t start(const Work& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work());
  return child;
}

int result_of(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace

TEST_CASE_FIXTURE(Cache, "an entry is found by its key alone, and is private") {
  CHECK(!has("key"));
  store("key");
  CHECK(has("key"));
  CHECK(!has("other"));
  for (const fs::path& path : {cache, entries().at(0)})
    CHECK((fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all)) == fs::perms::none);
}

TEST_CASE_FIXTURE(Cache, "an entry that is cut short or damaged anywhere is not used, and is replaced") {
  store("key");
  const fs::path file = entries().at(0);
  const std::string whole = (std::ostringstream() << std::ifstream(file).rdbuf()).str();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 4;
    for (const std::string& bytes : {whole.substr(0, at), damaged}) {
      std::ofstream(file) << bytes;
      REQUIRE(!has("key"));
    }
  }
  store("key");
  CHECK(has("key"));
}

TEST_CASE_FIXTURE(Cache, "another key's entry is not used") {
  store("key");
  const fs::path file = entries().at(0);
  fs::remove(file);
  store("other");
  fs::rename(entries().at(0), file);
  CHECK(!has("key"));
}

TEST_CASE_FIXTURE(Cache, "an entry or a folder that others may write is not used") {
  store("key");
  for (const fs::path& path : {cache, entries().at(0)}) {
    fs::permissions(path, fs::perms::group_write, fs::perm_options::add);
    CHECK(!has("key"));
    fs::permissions(path, fs::perms::group_write, fs::perm_options::remove);
    CHECK(has("key"));
  }
  fs::permissions(cache, fs::perms::others_write, fs::perm_options::add);
  store("other");
  CHECK(entries().size() == 1);
}

TEST_CASE_FIXTURE(Cache, "the entries that were used longest ago make room, and no other file does") {
  store("old");
  const std::uintmax_t limit = 2 * fs::file_size(entries().at(0)) + 10;
  store("mid");
  std::ofstream(cache / "notes.txt") << std::string(10000, 'x');
  for (const fs::path& file : entries()) fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  CHECK(has("old"));
  store("new", limit);
  CHECK((has("old") && has("new") && !has("mid")));
  CHECK(fs::exists(cache / "notes.txt"));
}

TEST_CASE_FIXTURE(Cache, "a full disk leaves no entry, and a folder that cannot be made does no harm") {
  CHECK(result_of(start([&] {
          const rlimit bytes{100, 100};
          if (signal(SIGXFSZ, SIG_IGN) == SIG_ERR || setrlimit(RLIMIT_FSIZE, &bytes) != 0) return 1;
          store("key");
          return 0;
        })) == 0);
  CHECK(entries().empty());
  std::ofstream(folder / "file") << "in the way";
  for (const fs::path& impossible : {folder / "file" / "kernels", folder / "file", fs::path()}) {
    cache = impossible;
    store("key");
    CHECK(!has("key"));
  }
}

TEST_CASE_FIXTURE(Cache, "of many processes and threads that start at once, one compiles") {
  const auto compilations = [&] {
    std::atomic<int> count = 0;
    {
      std::vector<std::jthread> threads(4);
      for (std::jthread& thread : threads)
        thread = std::jthread([&] {
          const CacheEntry entry(cache, "key");
          if (entry.read()) return;
          std::this_thread::sleep_for(std::chrono::milliseconds(50));
          entry.write(binary, 1 << 20);
          ++count;
        });
    }
    return count.load();
  };
  std::vector<pid_t> children(6);
  for (pid_t& child : children) child = start(compilations);
  std::vector<int> counts(children.size());
  std::ranges::transform(children, counts.begin(), result_of);
  std::ranges::sort(counts);
  CHECK(counts == std::vector{0, 0, 0, 0, 0, 1});
  CHECK(has("key"));
}

TEST_CASE_FIXTURE(Cache, "a process that is killed while it compiles holds nobody up") {
  CHECK(result_of(start([&] {
          const CacheEntry entry(cache, "key");
          return raise(SIGKILL);
        })) == -1);
  store("key");
  CHECK(has("key"));
}
