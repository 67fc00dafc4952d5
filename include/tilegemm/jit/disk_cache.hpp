// Keeps binaries in a folder that many processes share. Whatever goes wrong there only means compiling again.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>
#include <sstream>

#include <tilegemm/core/toolkit.hpp>

namespace tilegemm::detail {

// An entry holds code that will run, so nobody else may be able to write it.
inline bool is_private(const std::filesystem::path& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// An exclusive lock on one entry. Other threads and processes that want the entry wait for it.
//
// The file is a checksum and then fields, each of which is its length, a line break and its bytes. They are the whole
// key, the image, the warnings and the symbols.
class CacheEntry {
 public:
  CacheEntry(const std::filesystem::path& folder, std::string key) : key_(std::move(key)) {
    if (folder.empty()) return;
    std::error_code error;
    std::filesystem::create_directories((folder / "").parent_path().parent_path(), error);
    mkdir(folder.c_str(), S_IRWXU);
    if (!is_private(folder)) return;
    const std::size_t hash = std::hash<std::string>{}(key_);
    file_ = folder / text(hash, extension);
    // Each entry locks one byte of the same file. The lock ends with its process, however that ends.
    lock_ = open((folder / "tilegemm.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct flock byte{};
    byte.l_type = F_WRLCK, byte.l_start = static_cast<off_t>(hash % (1U << 30)), byte.l_len = 1;
    while (lock_ >= 0 && fcntl(lock_, F_OFD_SETLKW, &byte) != 0 && errno == EINTR) {
    }
  }
  CacheEntry(const CacheEntry&) = delete;
  CacheEntry& operator=(const CacheEntry&) = delete;
  ~CacheEntry() {
    if (lock_ < 0) return;
    // A child that was forked meanwhile shares the file, so closing it would not be enough.
    struct flock all{};
    all.l_type = F_UNLCK;
    fcntl(lock_, F_OFD_SETLK, &all);
    close(lock_);
  }

  std::optional<Binary> read() const {
    if (!is_private(file_)) return {};
    std::stringstream in;
    in << std::ifstream(file_, std::ios::binary).rdbuf();
    std::string checksum;
    if (!std::getline(in, checksum) || in.eof() || checksum != checksum_of(in.view().substr(checksum.size() + 1)))
      return {};
    std::vector<std::string> fields;
    for (std::size_t size = 0; in >> size && in.get() == '\n' && size <= in.view().size();)
      in.read(fields.emplace_back(size, '\0').data(), static_cast<std::streamsize>(size));
    if (fields.size() < 3 || fields[0] != key_) return {};
    std::error_code error;
    std::filesystem::last_write_time(file_, std::filesystem::file_time_type::clock::now(), error);
    return Binary{fields[1], fields[2], {fields.begin() + 3, fields.end()}};
  }

  void write(const Binary& binary, std::uintmax_t cache_bytes) const {
    if (file_.empty()) return;
    std::string fields;
    const auto add = [&](const std::string& field) { fields += text(field.size(), "\n") + field; };
    add(key_), add(binary.image), add(binary.warnings);
    std::for_each(binary.symbols.begin(), binary.symbols.end(), add);

    // The draft has an entry's extension, so that one which a killed process leaves is dropped in its turn.
    std::string draft = file_.parent_path() / text("draft-XXXXXX", extension);
    const int made = mkstemps(draft.data(), sizeof extension - 1);
    if (made < 0) return;
    close(made);
    std::error_code error;
    if (std::ofstream(draft, std::ios::binary) << checksum_of(fields) << '\n' << fields << std::flush)
      std::filesystem::rename(draft, file_, error);
    std::filesystem::remove(draft, error);
    trim(file_.parent_path(), cache_bytes);
  }

 private:
  static constexpr char extension[] = ".tilegemm";

  static std::string checksum_of(std::string_view bytes) { return text(std::hash<std::string_view>{}(bytes)); }

  // Keeps the entries that were used last. It touches no other file, since the folder may be the user's own choice.
  static void trim(const std::filesystem::path& folder, std::uintmax_t bytes) {
    std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::path>> entries;
    std::error_code error, ignored;
    for (std::filesystem::directory_iterator file(folder, error), end; !error && file != end; file.increment(error))
      if (file->path().extension() == extension) entries.emplace_back(file->last_write_time(ignored), file->path());
    std::sort(entries.rbegin(), entries.rend());
    std::uintmax_t kept = 0;
    for (const auto& [used, file] : entries)
      if (const std::uintmax_t size = std::filesystem::file_size(file, error); !error && (kept += size) > bytes)
        std::filesystem::remove(file, ignored);
  }

  std::string key_;
  std::filesystem::path file_;  // It is empty if there is no folder to trust.
  int lock_ = -1;
};

}  // namespace tilegemm::detail
