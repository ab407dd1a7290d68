#include "code.h"
#include "entry.h"

#include <cstring>
#include <elf.h>
#include <string_view>

namespace stand_in {
namespace {

// The word that follows `directive` in the PTX, or `fallback`.
std::string word_after(const char *ptx, const char *directive, const char *fallback) {
  const char *found = std::strstr(ptx, directive);
  const char *word = found ? found + std::strlen(directive) : fallback;
  return {word, std::strcspn(word, "(, \n")};
}

void read_ptx(Code &code, const char *ptx) {
  code.entry = word_after(ptx, ".entry ", "");
  require(!code.entry.empty(), CUDA_ERROR_INVALID_PTX, "the PTX has no entry");
  code.architecture = std::stoi(word_after(ptx, ".target sm_", "0"));
  code.max_threads = std::stoul(word_after(ptx, ".maxntid ", "1024"));
  code.bytes = std::strlen(ptx);
}

// An entry's attributes are records of a format, a name and two bytes. In one format, those give the size of a value.
unsigned max_threads_in(const char *attributes, size_t bytes) {
  constexpr uint8_t kSized = 4, kMaxThreads = 5;
  struct Record {
    uint8_t format, name;
    uint16_t size;
    uint32_t value;
  };
  for (const char *next = attributes; next < attributes + bytes;) {
    const auto &record = *reinterpret_cast<const Record *>(next);
    if (record.name == kMaxThreads)
      return record.value;
    next += offsetof(Record, value) + (record.format == kSized ? record.size : 0);
  }
  return 1024;
}

void read_machine_code(Code &code, const char *file) {
  if (reinterpret_cast<uintptr_t>(file) % alignof(Elf64_Ehdr))
    abort_on_misuse("machine code is misaligned");
  require(setting("TAKES_MACHINE_CODE", 1), CUDA_ERROR_INVALID_IMAGE, "the driver is older than the code");
  const auto &header = *reinterpret_cast<const Elf64_Ehdr *>(file);
  const auto *sections = reinterpret_cast<const Elf64_Shdr *>(file + header.e_shoff);
  code.architecture = header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff;
  code.bytes = header.e_shoff;
  constexpr std::string_view prefix = ".nv.info.";
  for (const Elf64_Shdr *section = sections; section < sections + header.e_shnum; section++) {
    const std::string_view name = file + sections[header.e_shstrndx].sh_offset + section->sh_name;
    if (name.substr(0, prefix.size()) == prefix) {
      code.entry = name.substr(prefix.size());
      code.max_threads = max_threads_in(file + section->sh_offset, section->sh_size);
    }
  }
  require(!code.entry.empty(), CUDA_ERROR_INVALID_IMAGE, "the machine code has no entry");
}

} // namespace

Code::Code(const char *start) : is_machine_code(std::strncmp(start, ELFMAG, SELFMAG) == 0) {
  (is_machine_code ? read_machine_code : read_ptx)(*this, start);
}

bool Code::runs_on(int compute_capability) const {
  return architecture <= compute_capability && (!is_machine_code || architecture / 10 == compute_capability / 10);
}

} // namespace stand_in
